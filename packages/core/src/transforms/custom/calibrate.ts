import { checkOptions, describe } from '../../data/arguments.js';
import { ArgumentError } from '../../data/errors.js';
import type { Device } from '../../device/device.js';
import { checkDevice } from '../../device/registry.js';
import { fromBytes } from '../../ops/from-host.js';
import { Scope } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { baselineOf, breakEven, type FullCost, fitCost, type Sample } from './cost.js';

/** Options of a defined kernel's `calibrate`. */
export interface CalibrateOptions<Params> {
  /** Makes inputs for a call of `size` elements on `device`. They are freed afterwards. */
  readonly inputs: (size: number, device: Device) => readonly Tensor[];
  readonly params?: Params;
  /** By default, every started device that the kernel has an implementation for. */
  readonly devices?: readonly Device[];
  /** At least two different sizes. The defaults are 1,024 and 1,048,576. */
  readonly sizes?: readonly number[];
}

type Run<Params> = (inputs: readonly Tensor[], params?: Params) => Tensor[];

const TIMED_RUNS = 5;

/** Measures a kernel on each device. One that is not the baseline is worthwhile from where it overtakes that. */
export async function measureCosts<Params>(
  run: Run<Params>,
  available: readonly Device[],
  options: CalibrateOptions<Params>,
): Promise<Map<Device, FullCost>> {
  checkOptions('calibrate', options, ['inputs', 'params', 'devices', 'sizes']);
  const { devices = available, sizes = [2 ** 10, 2 ** 20] } = options;
  if (typeof options.inputs !== 'function') {
    throw new ArgumentError(
      `calibrate: inputs must be a function (size, device) => tensors, not ${describe(options.inputs)}`,
    );
  }
  if (!Array.isArray(sizes) || new Set(sizes).size < 2 || !sizes.every((size) => Number.isInteger(size) && size > 0)) {
    throw new ArgumentError(
      `calibrate: sizes must hold at least two different positive integers, not ${describe(sizes)}`,
    );
  }
  if (devices.length === 0) throw new ArgumentError('calibrate: no started device has an implementation of the kernel');

  const costs = new Map<Device, FullCost>();
  for (const device of devices) {
    checkDevice('calibrate', device);
    const samples: Sample[] = [];
    for (const size of sizes) samples.push({ size, milliseconds: await timeRoundTrip(run, options, size, device) });
    costs.set(device, fitCost(samples));
  }
  if (costs.size === 1) return costs;
  const baseline = costs.get(baselineOf(costs)) as FullCost;
  const compared = (cost: FullCost) => ({
    ...cost,
    worthwhileAbove: cost === baseline ? 0 : breakEven(cost, baseline),
  });
  return new Map([...costs].map(([device, cost]) => [device, compared(cost)]));
}

/** The median time to upload the inputs, run the kernel and read every output. */
async function timeRoundTrip<Params>(
  run: Run<Params>,
  options: CalibrateOptions<Params>,
  size: number,
  device: Device,
) {
  const onHost = await withScope((scope) => {
    const inputs = scope.run(() => options.inputs(size, device));
    return Promise.all(
      inputs.map(async (input) => ({ shape: input.shape, dtype: input.dtype, bytes: await input.bytes() })),
    );
  });
  const roundTrip = () =>
    withScope(async (scope) => {
      const start = performance.now();
      const inputs = scope.run(() =>
        onHost.map(({ bytes, shape, dtype }) => fromBytes(bytes, { shape, dtype, device })),
      );
      await Promise.all(scope.run(() => run(inputs, options.params)).map((output) => output.bytes()));
      return performance.now() - start;
    });
  // The first run compiles the kernel.
  await roundTrip();
  const times: number[] = [];
  while (times.length < TIMED_RUNS) times.push(await roundTrip());
  return times.sort((a, b) => a - b)[Math.floor(TIMED_RUNS / 2)];
}

async function withScope<Result>(task: (scope: Scope) => Promise<Result>): Promise<Result> {
  const scope = new Scope();
  try {
    return await task(scope);
  } finally {
    scope.dispose();
  }
}
