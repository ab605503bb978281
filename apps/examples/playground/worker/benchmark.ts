import { type Device, type DType, randn, Scope, type Tensor } from '@tensorloom/core';
import { scaledDotProductAttention } from '@tensorloom/nn';
import type { Measurement } from '../protocol.js';
import { deviceOf } from './backends.js';
import { type Handler, listen } from './job.js';

interface Workload extends Pick<Measurement, 'work' | 'unit'> {
  dtype: DType;
  /** The first size and the largest. */
  sizes: [number, number];
  shape(n: number): number[];
  /** Operations, or bytes read and written. */
  amount(n: number): number;
  run(x: Tensor): Tensor;
}

const matmul = (dtype: DType): Workload => ({
  work: `matmul, ${dtype}`,
  unit: 'GFLOP/s',
  dtype,
  sizes: [64, 4096],
  shape: (n) => [n, n],
  amount: (n) => 2 * n ** 3,
  run: (x) => x.matmul(x),
});

const WORKLOADS: Workload[] = [
  matmul('float32'),
  matmul('float16'),
  {
    work: 'causal attention, float32',
    unit: 'GFLOP/s',
    dtype: 'float32',
    sizes: [32, 4096],
    shape: (n) => [8, n, 64],
    // Two products, of which causality leaves half.
    amount: (n) => 2 * 8 * n * n * 64,
    run: (x) => scaledDotProductAttention(x, x, x, { causal: true }),
  },
  {
    work: 'softmax, float32',
    unit: 'GB/s',
    dtype: 'float32',
    sizes: [32, 16_384],
    shape: (n) => [n, 1024],
    amount: (n) => 2 * 4 * n * 1024,
    run: (x) => x.softmax(),
  },
];

/** The size doubles until a run takes this long, so a slow device is done as soon as a fast one. */
const ENOUGH_MS = 15;
const ROUND_MS = 100;
const ROUNDS = 3;

export const benchmark: Handler<'benchmark'> = async ({ backend }, { emit, signal }) => {
  const device = await deviceOf(backend);
  try {
    for (const workload of WORKLOADS) {
      let measurement: Measurement | undefined;
      for (let n = workload.sizes[0]; !measurement; n *= 2) measurement = await measure(workload, n, device, signal);
      emit(measurement);
    }
  } finally {
    device.trim();
  }
};

/** Gives `undefined` if `n` is too small to time. */
async function measure(workload: Workload, n: number, device: Device, signal: AbortSignal) {
  const { work, unit, dtype, sizes } = workload;
  const scope = new Scope();
  try {
    const x = scope.run(() => randn(workload.shape(n), { dtype, device, seed: 1 }));
    const time = async (runs: number) => {
      await listen(signal);
      const start = performance.now();
      for (let run = 0; run < runs; run++) workload.run(x).dispose();
      await device.synchronize();
      return (performance.now() - start) / runs;
    };

    // The first run compiles the kernels.
    await time(1);
    const once = await time(1);
    const isTooSmall = (milliseconds: number) => milliseconds < ENOUGH_MS && n < sizes[1];
    if (isTooSmall(once)) return undefined;

    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await time(Math.ceil(ROUND_MS / Math.max(once, 1))));
    const milliseconds = rounds.sort((a, b) => a - b)[ROUNDS >> 1];
    // The single run may have been held up.
    if (isTooSmall(milliseconds)) return undefined;
    return { work, unit, size: x.shape.join(' × '), milliseconds, rate: workload.amount(n) / milliseconds / 1e6 };
  } finally {
    scope.dispose();
  }
}
