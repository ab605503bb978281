import { matmul, type Shape, type Tensor } from '@tensorloom/core';
import { flashAttention } from '@tensorloom/nn';

/** One row of the benchmark. Its inputs are normal random float32. */
export interface Workload {
  readonly name: string;
  readonly shapes: readonly Shape[];
  /** Floating-point operations in one run, a multiply-add counting as two. */
  readonly flops: number;
  /** Given only the last rows of its first input, it must give the last rows of its result: that is how it is checked. */
  run(inputs: Tensor[]): Tensor;
}

function product(m: number, k: number, n: number): Workload {
  return {
    name: `matmul ${m} × ${k} × ${n}`,
    shapes: [
      [m, k],
      [k, n],
    ],
    flops: 2 * m * k * n,
    run: ([a, b]) => matmul(a, b),
  };
}

function attention(heads: number, length: number, dim: number, causal: boolean): Workload {
  const shape = [heads, length, dim];
  return {
    name: `${causal ? 'causal ' : ''}attention ${shape.join(' × ')}`,
    shapes: [shape, shape, shape],
    flops: (causal ? 2 : 4) * heads * length * length * dim,
    run: ([q, k, v]) => flashAttention(q, k, v, { causal }),
  };
}

/** `shrink` divides every long axis, for adapters on which the full sizes would take minutes. */
export function workloads(shrink: number): Workload[] {
  const long = (length: number) => Math.ceil(length / shrink);
  return [
    product(long(4096), long(4096), long(4096)),
    product(long(4097), long(4097), long(4097)),
    product(long(512), long(768), long(3072)),
    attention(8, long(4096), 64, true),
    attention(1, long(32768), 64, false),
  ];
}
