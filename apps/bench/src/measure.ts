import { type Device, getDevice, randn, Scope, scope, type Tensor } from '@tensorloom/core';
import type { Workload } from './workloads.js';

export interface Measurement {
  readonly milliseconds: number;
  /** The most device memory that a run held beyond its inputs, its result included. */
  readonly addedBytes: number;
  /** The largest difference from the reference, relative to the reference's largest value. */
  readonly error: number;
}

const BATCHES = 5;
const BATCH_MILLISECONDS = 200;
const CHECKED_ROWS = 2;

/** Starts the backend anew, so that its peak memory is this workload's alone. */
export async function measure(workload: Workload, backend: string, reference: Device): Promise<Measurement> {
  const device = await getDevice(backend);
  const held = new Scope();
  try {
    const inputs = held.run(() => workload.shapes.map((shape, seed) => randn(shape, { seed, device })));
    const inputBytes = device.stats().liveBytes;
    const milliseconds = await timeRuns(device, () => workload.run(inputs).dispose());
    const addedBytes = device.stats().peakBytes - inputBytes;
    return { milliseconds, addedBytes, error: await errorOf(workload, inputs, reference) };
  } finally {
    held.dispose();
    await device.dispose();
  }
}

/** The median over several batches of runs, the wait for the device included. */
async function timeRuns(device: Device, run: () => void): Promise<number> {
  const timeBatch = async (runs: number) => {
    const start = performance.now();
    for (let i = 0; i < runs; i++) run();
    await device.synchronize();
    return (performance.now() - start) / runs;
  };
  // The first run compiles.
  await timeBatch(1);
  const runs = Math.ceil(BATCH_MILLISECONDS / (await timeBatch(3)));
  const times: number[] = [];
  while (times.length < BATCHES) times.push(await timeBatch(runs));
  return times.sort((a, b) => a - b)[Math.floor(BATCHES / 2)];
}

async function errorOf(workload: Workload, inputs: Tensor[], reference: Device): Promise<number> {
  const lastRows = (x: Tensor) => x.slice(...x.shape.slice(2).map(() => null), [-CHECKED_ROWS]);
  const copies = await Promise.all(inputs.map((input) => input.to(reference)));
  const [found, expected] = await Promise.all(
    scope(() => [lastRows(workload.run(inputs)).data(), workload.run(copies.with(0, lastRows(copies[0]))).data()]),
  );
  for (const copy of copies) copy.dispose();
  const largest = (values: number[]) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return largest([...expected].map((value, i) => value - found[i])) / largest([...expected]);
}
