import { DTYPES, type DType, type Shape, type Tensor, where } from '@tensorloom/core';
import { type Case, comparison } from '../harness/case.js';
import { input, type Layout, VIEWS } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { around, small, typical } from '../harness/values.js';

// The element-wise kernel under every size and stride. The op hardly matters here, so it is an exact one.

const LENGTHS = [1, 2, 6, ...around(4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096), 65537];

const BROADCASTS: [Shape, Shape][] = [
  [[], []],
  [[], [3, 5]],
  [[1], [8]],
  [
    [7, 1],
    [1, 9],
  ],
  [
    [8, 1],
    [8, 12],
  ],
  [[5, 12], [12]],
  [[5, 7], [7]],
  [
    [3, 1, 5],
    [4, 1],
  ],
  [
    [2, 1, 3, 1, 2, 1, 3],
    [3, 1, 2, 1, 2, 1],
  ],
  [[0, 3], [3]],
  [
    [2, 0],
    [2, 1],
  ],
];

const MIXED = [
  [68, 132],
  [67, 132],
  [68, 131],
  [3, 20, 72],
];

/** One of each width. */
const WIDTHS = ['uint8', 'float16', 'float32'] as const;

export function* layoutCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    yield comparison(
      'maximum',
      dtype,
      'lengths',
      LENGTHS.map((length) => larger(dtype, [length], [length])),
    );
    yield comparison(
      'contiguous',
      dtype,
      'views',
      VIEWS.map((layout) => copied(dtype, [3, 5, 7], layout)),
    );
  }
  for (const dtype of WIDTHS) {
    yield comparison(
      'maximum',
      dtype,
      'broadcasts',
      BROADCASTS.map(([a, b]) => larger(dtype, a, b)),
    );
    // Rows of a multiple of four invite vector loads, which most of these views must decline.
    for (const layout of VIEWS) {
      yield comparison(
        'maximum',
        dtype,
        layout,
        [
          [6, 8],
          [5, 7],
        ].map((shape) => larger(dtype, shape, shape, layout)),
      );
    }
    const matrices = [
      [31, 33],
      [32, 64],
      [65, 129],
      [1, 70],
      [300, 2],
    ];
    yield comparison(
      'contiguous',
      dtype,
      'transposes',
      matrices.map((shape) => copied(dtype, shape, 'transposed')),
    );
    yield comparison(
      'where',
      dtype,
      'mixed-transposes',
      MIXED.map((shape) => mixed(dtype, shape)),
    );
    yield comparison('contiguous', dtype, 'eight-axes', copied(dtype, [2, 3, 2, 2, 3, 2, 2, 3], 'axes-reversed'));
  }

  yield comparison(
    'where',
    'float32',
    'three-widths',
    VIEWS.map(
      (layout): Trial => ({
        inputs: (['bool', 'float16', 'float32'] as const).map((dtype) => input(dtype, [6, 8], typical(dtype), layout)),
        run: ([condition, a, b]) => where(condition, a, b),
      }),
    ),
  );
  yield comparison('sub', 'float32', 'one-buffer-twice', {
    inputs: [input('float32', [9, 9], small('float32', 99))],
    run: ([x]) => [x.sub(x), x.sub(x.transpose()), x.slice([1]).sub(x.slice([0, -1]))],
  });
}

function larger(dtype: DType, a: Shape, b: Shape, layout?: Layout): Trial {
  return { inputs: [input(dtype, a, typical(dtype), layout), input(dtype, b)], run: ([a, b]) => a.maximum(b) };
}

/** Transposed, plain and broadcast inputs in one kernel, and a kernel that knows its place in the matrix. */
function mixed(dtype: DType, shape: Shape): Trial {
  const values = typical(dtype);
  return {
    inputs: [input('bool', shape.slice(-1)), input(dtype, shape, values, 'transposed'), input(dtype, shape, values)],
    run: ([condition, a, b]) => [where(condition, a, b), a.tril(3)],
  };
}

function copied(dtype: DType, shape: Shape, layout: Layout): Trial {
  // The view is read too, since a read takes it straight from the middle of a buffer when it can.
  return { inputs: [input(dtype, shape, typical(dtype), layout)], run: ([x]): Tensor[] => [x.contiguous(), x] };
}
