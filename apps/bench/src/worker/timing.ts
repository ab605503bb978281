import type { Timing } from './protocol.js';

export const BATCHES = 5;
/** A slow contender gets fewer batches once it has used this many batches' worth of time. */
const MOST_BATCH_LENGTHS = 12;

/** Times `run(calls)`, which must wait for the device. */
export async function timeBatches(run: (calls: number) => Promise<void>, batchMilliseconds: number): Promise<Timing> {
  const timeOne = async (calls: number) => {
    const start = performance.now();
    await run(calls);
    return (performance.now() - start) / calls;
  };
  // The first call compiles.
  await run(1);
  const deadline = performance.now() + MOST_BATCH_LENGTHS * batchMilliseconds;

  // In a short batch the wait outweighs the work, so the length is found in steps.
  let calls = 1;
  let estimate = await timeOne(calls);
  while (estimate * calls < batchMilliseconds / 4) {
    calls *= 4;
    estimate = await timeOne(calls);
  }
  // Pools fill during the first long batch, which may have made the estimate too high.
  if (estimate < batchMilliseconds) estimate = Math.min(estimate, await timeOne(calls));
  const callsPerBatch = Math.ceil(batchMilliseconds / estimate);

  const batches: number[] = [];
  do batches.push(await timeOne(callsPerBatch));
  while (batches.length < BATCHES && performance.now() < deadline);
  return { milliseconds: median(batches), batches, callsPerBatch };
}

/** The timing of one of the equal parts of a call. */
export function divide({ milliseconds, batches, callsPerBatch }: Timing, parts: number): Timing {
  return {
    milliseconds: milliseconds / parts,
    batches: batches.map((time) => time / parts),
    callsPerBatch: callsPerBatch * parts,
  };
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];
}
