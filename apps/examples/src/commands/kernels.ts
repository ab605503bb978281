import { Command } from '@commander-js/extra-typings';
import { type Device, grad, pickDevice, randn, scope, stack, type Tensor } from '@tensorloom/core';
import { rmsNorm } from '@tensorloom/nn';
import { addAndNormalize } from '../custom-kernels/add-and-normalize.js';
import { vectorAdd } from '../custom-kernels/vector-add.js';
import { startAll } from '../devices.js';
import { CommandError } from '../errors.js';
import { table } from '../table.js';

const TOLERANCE = 1e-5;
const SIZES = [100, 10_000, 1_000_000, 100_000_000];
const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

/** Each gives a custom kernel's result, and the same from built-in ops. */
const COMPARISONS: Record<string, (a: Tensor, b: Tensor) => [Tensor, Tensor]> = {
  vectorAdd: (a, b) => [vectorAdd([a, b])[0], a.add(b)],
  'its gradient': (a, b) => [grad((x: Tensor) => vectorAdd([x, b])[0].sin().sum())(a), a.add(b).cos()],
  addAndNormalize: (a, b) => [stack(addAndNormalize([a, b], { eps: 1e-6 })), stack([a.add(b), rmsNorm(a.add(b))])],
};

export const kernelsCommand = new Command('kernels')
  .description('Run two custom kernels on every backend, and let pickDevice choose by measurement.')
  .action(async () => {
    const devices = (await startAll()).filter(vectorAdd.runsOn);
    await compareWithOps(devices);
    await vectorAdd.calibrate({ inputs: (size, device) => [1, 2].map((seed) => randn([size], { seed, device })) });
    const rows = SIZES.map((size) => [
      size.toLocaleString('en'),
      ...devices.map((device) => `${THREE_DIGITS.format(vectorAdd.estimateDuration(size, device))} ms`),
      pickDevice(vectorAdd, size).name,
    ]);
    console.log('\nEstimates for vectorAdd after calibration, transfers included');
    console.log(table([['elements', ...devices.map(({ name }) => name), 'picked'], ...rows]));
  });

async function compareWithOps(devices: Device[]): Promise<void> {
  const rows = [['kernel', ...devices.map(({ name }) => name)]];
  let worst = 0;
  for (const [name, compare] of Object.entries(COMPARISONS)) {
    const differenceOn = async (device: Device) => {
      using difference = scope(() => {
        const [custom, builtIn] = compare(randn([50, 300], { seed: 1, device }), randn([50, 300], { seed: 2, device }));
        return custom.sub(builtIn).abs().max();
      });
      return await difference.item();
    };
    const differences = await Promise.all(devices.map(differenceOn));
    worst = Math.max(worst, ...differences);
    rows.push([name, ...differences.map((difference) => difference.toExponential(1))]);
  }
  console.log(`\nLargest difference from the built-in ops\n${table(rows)}`);
  if (!(worst <= TOLERANCE)) throw new CommandError(`A kernel is not within ${TOLERANCE} of the built-in ops.`);
}
