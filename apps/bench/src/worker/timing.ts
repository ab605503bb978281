import type { Timing } from './protocol.js';

export const BATCHES = 5;
/** A GPU that has been idle is three or four times as slow until its clocks have risen, and pools have to fill. */
export const WARM_UP_BATCH_LENGTHS = 6;
/** A slow contender gets fewer batches once it has used this many batches' worth of time. */
const MOST_BATCH_LENGTHS = 12;

/** Work that takes long is timed this often, and not again once it has used `LATEST_START` batches' worth of time. */
export const FEW_RUNS = 3;
export const LATEST_START = 50;

/** Makes this many calls, and waits for the device. */
export type Run = (calls: number) => Promise<void>;

export async function millisecondsPerCall(run: Run, calls: number): Promise<number> {
  const start = performance.now();
  await run(calls);
  return (performance.now() - start) / calls;
}

/** Keeps the device busy for `warmUpMilliseconds`, and gives the number of warm calls that fill a batch. */
export async function warmUp(run: Run, batchMilliseconds: number, warmUpMilliseconds: number): Promise<number> {
  const end = performance.now() + warmUpMilliseconds;
  let calls = 1;
  let fastest = Number.POSITIVE_INFINITY;
  let isShort: boolean;
  do {
    const time = await millisecondsPerCall(run, calls);
    fastest = Math.min(fastest, time);
    // In a short batch the wait outweighs the work, so the length is found in steps.
    isShort = time * calls < batchMilliseconds / 4;
    if (isShort) calls *= 4;
  } while (isShort || performance.now() < end);
  return Math.ceil(batchMilliseconds / fastest);
}

export async function timeBatches(run: Run, batchMilliseconds: number): Promise<Timing> {
  // The first call compiles.
  await run(1);
  const deadline = performance.now() + (WARM_UP_BATCH_LENGTHS + MOST_BATCH_LENGTHS) * batchMilliseconds;
  const callsPerBatch = await warmUp(run, batchMilliseconds, WARM_UP_BATCH_LENGTHS * batchMilliseconds);

  const batches: number[] = [];
  do batches.push(await millisecondsPerCall(run, callsPerBatch));
  while (batches.length < BATCHES && performance.now() < deadline);
  return { milliseconds: median(batches), batches, callsPerBatch };
}

export async function millisecondsOf<T>(work: () => Promise<T>): Promise<[number, T]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

export const timingOf = (batches: readonly number[]): Timing => ({
  milliseconds: median(batches),
  batches,
  callsPerBatch: 1,
});

/** `time` does the work once, and gives its milliseconds. */
export async function timeRuns(batchMilliseconds: number, time: () => Promise<number>): Promise<Timing> {
  const deadline = performance.now() + LATEST_START * batchMilliseconds;
  const batches: number[] = [];
  do batches.push(await time());
  while (batches.length < FEW_RUNS && performance.now() < deadline);
  return timingOf(batches);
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
