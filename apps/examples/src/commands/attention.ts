import { Command } from '@commander-js/extra-typings';
import { type Device, getDevice, randn, type Tensor } from '@tensorloom/core';
import { PRIORITY } from '@tensorloom/core/backend';
import { multiHeadAttention } from '@tensorloom/nn';
import { startAll } from '../devices.js';
import { CommandError } from '../errors.js';
import { table } from '../table.js';

const REFERENCE = 'cpu';
// Small, because the reference is written to be read and not to be fast.
const [TOKENS, EMBED, HEADS] = [128, 256, 8];
const TIMED_RUNS = 5;
// The outputs are near 1, so float32 rounding stays far below this.
const TOLERANCE = 1e-4;

export const attentionCommand = new Command('attention')
  .description('List the backends, and compare multi-head attention on all that start.')
  .action(async () => {
    const devices = await startAll();
    const reference = await getDevice(REFERENCE);
    // Made once and copied, so that every backend gets the same bits.
    const inputs = [1, 2, 3].map((seed) => randn([TOKENS, EMBED], { seed, device: reference }));

    console.log(`\nCausal multi-head attention: ${TOKENS} tokens, ${EMBED} wide, ${HEADS} heads, float32`);
    const expected = await measure(reference, inputs);
    const rows = [['backend', 'time', `largest difference from ${REFERENCE}`]];
    const dissenters = [];
    for (const device of devices) {
      const { output, milliseconds } = device === reference ? expected : await measure(device, inputs);
      const difference = largestDifference(output, expected.output);
      // Written so that a NaN fails too.
      if (!(difference <= TOLERANCE)) dissenters.push(device.name);
      rows.push([
        device.name,
        `${milliseconds.toFixed(2)} ms`,
        device === reference ? '-' : difference.toExponential(1),
      ]);
    }
    console.log(table(rows));
    console.log(`  A time is the median of ${TIMED_RUNS} warm runs, reading the result back included.`);
    for (const { name } of devices.filter(({ info }) => info.priority === PRIORITY.softwareGpu)) {
      console.log(`  ${name} runs on a software driver here, so its time says nothing about a GPU's.`);
    }
    console.log();

    if (dissenters.length > 0) {
      throw new CommandError(`Not within ${TOLERANCE.toExponential()} of ${REFERENCE}: ${dissenters.join(', ')}.`);
    }
    if (devices.length === 1) console.log(`Only ${REFERENCE} started, so there is nothing to compare it with.`);
    else console.log(`All ${devices.length} backends agree within ${TOLERANCE.toExponential()}.`);
  });

async function measure(device: Device, inputs: Tensor[]) {
  const [q, k, v] = await Promise.all(inputs.map((input) => input.to(device)));
  const attend = async () => {
    using result = multiHeadAttention(q, k, v, HEADS, { causal: true });
    return await result.data();
  };

  // The first run compiles the kernels.
  const output = await attend();
  const times = [];
  for (let run = 0; run < TIMED_RUNS; run++) {
    const start = performance.now();
    await attend();
    times.push(performance.now() - start);
  }
  for (const copy of [q, k, v]) copy.dispose();
  return { output, milliseconds: times.sort((a, b) => a - b)[TIMED_RUNS >> 1] };
}

function largestDifference(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  return Array.from(expected).reduce((largest, value, i) => Math.max(largest, Math.abs(actual[i] - value)), 0);
}
