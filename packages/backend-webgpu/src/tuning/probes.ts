import { type DType, type Kernel, type Operand, type Shape, sizeOf } from '@tensorloom/core/backend';

/** A problem that `tune` measures. */
export interface Probe {
  readonly name: string;
  readonly kernel: Kernel;
}

const BARE = [{ op: 'accumulator', type: 'float32' }] as const;

/** Batch, m, n and k. Powers of two alone would flatter large tiles, whose last round then happens to fill the GPU. */
const PRODUCTS: readonly Shape[] = [
  ...[128, 256, 512, 768, 1024, 1280, 2048, 4096, 769, 3001, 5001].map((side) => [1, side, side, side]),
  [1, 16, 1024, 1024],
  [1, 16, 4096, 4096],
  [1, 64, 4096, 4096],
  [1, 128, 1024, 1024],
  [1, 128, 4096, 4096],
  [1, 256, 256, 16384],
  [1, 512, 2304, 768],
  [1, 128, 12288, 4096],
  // As in training: many rows through a narrow layer, and the gradient of its weight.
  [1, 12288, 512, 1024],
  [1, 4096, 768, 768],
  [1, 4096, 768, 3072],
  [1, 8192, 384, 1536],
  [1, 768, 3072, 4096],
  [1, 640, 640, 5000],
  [8192, 16, 16, 16],
  [2048, 32, 32, 32],
  [512, 64, 64, 64],
  [32, 512, 512, 64],
];

/** Results, and the length of the sum behind each. */
const SUMS: readonly Shape[] = [
  [1024, 1024],
  [4096, 4096],
  [16384, 4096],
  [131072, 512],
];

function operand(dtype: DType, ...strides: number[]): Operand {
  return { dtype, strides, offset: 0 };
}

function product(dtype: DType, shape: Shape, isTransposed = false): Probe {
  const [, m, n, k] = shape;
  const right = isTransposed ? operand(dtype, n * k, 0, k, 1) : operand(dtype, n * k, 0, 1, n);
  const inputs = [
    { ...operand(dtype, m * k, k, 0, 1), name: 'left' },
    { ...right, name: 'right' },
  ];
  const outputs = [operand(dtype, m * n, n, 1, 0)];
  return {
    name: `matmul ${dtype} ${shape.join('x')}${isTransposed ? ' transposed' : ''}`,
    kernel: { kind: 'matmul', type: 'float32', shape, inputs, outputs, epilogue: BARE },
  };
}

function sum(shape: Shape, of: 'rows' | 'columns'): Probe {
  const inputs = [of === 'rows' ? operand('float32', shape[1], 1) : operand('float32', 1, shape[0])];
  const outputs = [operand('float32', 1, 0)];
  const prologue = [{ op: 'input', type: 'float32', index: 0 }] as const;
  return {
    name: `sum of ${of} ${shape.join('x')}`,
    kernel: { kind: 'reduce', reduction: 'sum', reducedAxes: 1, shape, inputs, outputs, prologue, epilogue: BARE },
  };
}

/** Series of like problems, each from the least work to the most. */
export function probeSeries(hasHalfKernels: boolean): Probe[][] {
  const series = [
    PRODUCTS.map((shape) => product('float32', shape)),
    hasHalfKernels ? PRODUCTS.map((shape) => product('float16', shape)) : [],
    SUMS.map((shape) => product('float32', [1, 1, ...shape])),
    SUMS.map((shape) => product('float32', [1, 1, ...shape], true)),
    [...SUMS, [1, 2 ** 20], [1, 2 ** 26], [2 ** 20, 64]].map((shape) => sum(shape, 'rows')),
    [...SUMS, [512, 16384], [64, 2 ** 20]].map((shape) => sum(shape, 'columns')),
  ];
  return series.map((probes) => probes.sort((a, b) => sizeOf(a.kernel.shape) - sizeOf(b.kernel.shape)));
}
