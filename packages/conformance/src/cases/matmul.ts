import { DTYPES, type DType, einsum, type GemmOptions, gemm, type Shape } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, type Layout, VIEWS, whole } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { around, FLOATS, KERNEL_FLOATS, oneOf, type Sampler, small, typical } from '../harness/values.js';

type Sizes = readonly [m: number, k: number, n: number];

const EDGES = around(16, 32, 64, 128);
const DEPTHS = [1, 2, ...around(4, 8, 16, 32, 64), 257];

const SIZES: Record<string, Sizes[]> = {
  tiny: [
    [1, 1, 1],
    [2, 2, 2],
    [2, 3, 4],
    [3, 5, 2],
    [4, 4, 4],
    [7, 9, 5],
    [8, 8, 8],
  ],
  rows: EDGES.map((m) => [m, 17, 36]),
  columns: EDGES.map((n) => [36, 17, n]),
  depths: DEPTHS.map((k) => [33, k, 35]),
  tiles: [
    [32, 16, 32],
    [64, 32, 64],
    [128, 64, 128],
    [127, 15, 129],
    [132, 36, 260],
    [136, 72, 264],
    [257, 33, 131],
  ],
  thin: [
    [1, 300, 257],
    [1, 256, 128],
    [2, 1025, 65],
    [4, 64, 260],
    [257, 300, 1],
    [128, 256, 1],
    [65, 1025, 3],
    [300, 1, 70],
  ],
  deep: [
    [1, 70_001, 1],
    [3, 4099, 5],
    [33, 2050, 34],
    [24, 1032, 40],
  ],
};

const BATCHES: [Shape, Shape][] = [
  [[5], [5]],
  [[5], [5, 7]],
  [[7, 5], [5]],
  [[5], [3, 5, 7]],
  [[3, 7, 5], [5]],
  [
    [3, 1, 5],
    [3, 5, 7],
  ],
  [
    [3, 35, 9],
    [3, 9, 37],
  ],
  [
    [3, 35, 9],
    [9, 37],
  ],
  [
    [35, 9],
    [3, 9, 37],
  ],
  [
    [2, 1, 35, 9],
    [3, 9, 37],
  ],
  [
    [2, 1, 3, 4, 5],
    [1, 4, 1, 5, 2],
  ],
  [
    [301, 3, 3],
    [301, 3, 3],
  ],
  [
    [0, 4],
    [4, 3],
  ],
  [
    [3, 0],
    [0, 4],
  ],
  [
    [0, 2, 3],
    [3, 4],
  ],
];

const EINSUMS: [string, ...Shape[]][] = [
  ['ij,jk->ik', [5, 7], [7, 3]],
  ['bhqd,bhkd->bhqk', [2, 3, 5, 8], [2, 3, 7, 8]],
  ['i,j->ij', [5], [7]],
  ['ii->i', [5, 5]],
  ['ijk->kj', [3, 4, 5]],
  ['ij,jk,kl->il', [3, 4], [4, 5], [5, 2]],
];

export function* matmulCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    const sizes: Sizes[] = [
      [3, 5, 2],
      [35, 19, 37],
      [1, 70, 37],
    ];
    yield comparison(
      'matmul',
      dtype,
      'values',
      sizes.map((each) => fullPrecision(dtype, each)),
    );
    yield comparison(
      'gemm',
      dtype,
      'values',
      affine(dtype, isFloat(dtype) ? [35, 19, 37] : [3, 5, 2], [], dtype === 'bool' ? {} : { alpha: 2, beta: 3 }),
    );
    yield comparison(
      'einsum',
      dtype,
      'values',
      (dtype === 'float32' ? EINSUMS : EINSUMS.slice(0, 1)).map(([spec, ...shapes]) => ({
        label: spec,
        inputs: shapes.map((shape) => whole(dtype, shape)),
        run: (operands) => einsum(spec, ...operands),
      })),
    );
  }
  for (const dtype of KERNEL_FLOATS) yield* tiling(dtype);
  yield comparison(
    'matmul',
    'float32',
    'promotion',
    (['float16', 'uint8'] as const).map((dtype) => product(whole('float32', [35, 19]), whole(dtype, [19, 37]))),
  );
  yield comparison('matmul', 'float32', 'one-buffer-twice', {
    inputs: [whole('float32', [35, 19])],
    run: ([x]) => x.matmul(x.transpose()),
  });
  // A sum in float16 would stall at 2048.
  yield comparison(
    'matmul',
    'float16',
    'wide-sums',
    [1, 33].map((m) =>
      product(
        input('float16', [m, 4100], () => 1),
        input('float16', [4100, 33], () => 1),
      ),
    ),
  );
  for (const dtype of FLOATS) yield comparison('matmul', dtype, 'special', nonFinite(dtype));
  for (const dtype of KERNEL_FLOATS) yield* gemmOptions(dtype);
}

function* tiling(dtype: DType): Iterable<Case> {
  const topics: Record<string, Trial[]> = {
    'left-transposed': SIZES.tiles.map((each) => exact(dtype, each, 'transposed')),
    batches: BATCHES.map(([a, b]) => product(whole(dtype, a), whole(dtype, b))),
    views: VIEWS.flatMap((layout) => [36, 1].map((m) => exact(dtype, [m, 68, 40], layout, layout))),
  };
  for (const [topic, sizes] of Object.entries(SIZES)) {
    topics[topic] = sizes.flatMap((each) => [exact(dtype, each), exact(dtype, each, 'dense', 'transposed')]);
  }
  for (const [topic, trials] of Object.entries(topics)) yield comparison('matmul', dtype, topic, trials);
}

/** For small whole numbers, whose sums are exact in any order. Only storing one as float16 may round. */
function product(a: Input, b: Input): Trial {
  return { inputs: [a, b], run: ([a, b]) => a.matmul(b), accuracy: 'arithmetic' };
}

function exact(dtype: DType, [m, k, n]: Sizes, left?: Layout, right?: Layout): Trial {
  return product(whole(dtype, [m, k], left), whole(dtype, [k, n], right));
}

/** Floats that use every digit, which a narrower multiplier would lose, and integers that wrap. */
function fullPrecision(dtype: DType, [m, k, n]: Sizes): Trial {
  const values: Sampler = dtype === 'bool' ? (random) => Number(random() < 0.2) : typical(dtype);
  const trial = product(input(dtype, [m, k], values), input(dtype, [k, n], values));
  return isFloat(dtype) ? { ...trial, accuracy: 'sum', magnitude: ([a, b]) => a.abs().matmul(b.abs()) } : trial;
}

/** A NaN or an infinity must reach its own row or column, even through a zero, and no other. */
function nonFinite(dtype: DType): Trial[] {
  const values: Sampler = (random, i) =>
    (random() < 0.02 ? oneOf([Number.NaN, Infinity, -Infinity]) : small(dtype))(random, i);
  return [3, 35].map((m) => product(input(dtype, [m, 19], values), input(dtype, [19, 37], values)));
}

function affine(dtype: DType, [m, k, n]: Sizes, c: Shape, options: GemmOptions): Trial {
  const [a, b] = [options.transposeA ? [k, m] : [m, k], options.transposeB ? [n, k] : [k, n]];
  return {
    label: JSON.stringify(options),
    inputs: [a, b, c].map((shape) => whole(dtype, shape)),
    run: ([a, b, c]) => gemm(a, b, { ...options, c }),
    accuracy: 'arithmetic',
  };
}

function* gemmOptions(dtype: DType): Iterable<Case> {
  const scaled = { alpha: 0.5, beta: -1.25 };
  const sizes: Sizes[] = [
    [3, 5, 2],
    [1, 300, 70],
    [3, 4099, 5],
    [65, 20, 132],
  ];
  const addends = sizes.flatMap(([m, k, n]) => [[m, n], [m, 1], [n]].map((c) => affine(dtype, [m, k, n], c, scaled)));
  yield comparison('gemm', dtype, 'addends', addends);
  const transposes = [{ transposeA: true }, { transposeB: true }, { transposeA: true, transposeB: true }];
  yield comparison(
    'gemm',
    dtype,
    'transposes',
    transposes.map((options) => affine(dtype, [35, 19, 37], [], options)),
  );
  yield comparison('gemm', dtype, 'batched', {
    inputs: [whole(dtype, [3, 35, 9]), whole(dtype, [9, 37]), whole(dtype, [3, 1, 37], 'flipped')],
    run: ([a, b, c]) => gemm(a, b, { c }),
  });
  yield comparison('gemm', dtype, 'unread-addend', {
    inputs: [whole(dtype, [5, 4]), whole(dtype, [4, 3]), input(dtype, [3], () => Number.NaN)],
    run: ([a, b, c]) => gemm(a, b, { c, beta: 0 }),
  });
}
