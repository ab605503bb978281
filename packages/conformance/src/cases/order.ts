import { DTYPES, type DType, type Shape } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, VIEWS } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import {
  around,
  extremes,
  mixture,
  oneOf,
  type Sampler,
  small,
  specials,
  typical,
  uniform,
} from '../harness/values.js';

const LENGTHS = [1, 2, 3, ...around(32, 64, 128, 256, 1024), 97, 2049, 32769];
const EMPTY_SHAPES = [
  [0, 4],
  [4, 0],
];

export function* orderCases(): Iterable<Case> {
  for (const dtype of DTYPES) yield* everyOp(dtype);
  for (const dtype of ['float32', 'uint8'] as const) {
    const repeats = (shape: Shape, layout?: Input['layout']) => input(dtype, shape, small(dtype, 20), layout);
    for (const [op, trialOf] of [
      ['cumSum', scanned],
      ['argSort', ranked],
    ] as const) {
      yield comparison(
        op,
        dtype,
        'lengths',
        LENGTHS.map((length) => trialOf(repeats([3, length]), 1)),
      );
      yield comparison(
        op,
        dtype,
        'axes',
        [0, 1].map((axis) => trialOf(repeats([67, 35, 3]), axis)),
      );
      yield comparison(
        op,
        dtype,
        'views',
        VIEWS.map((layout) => trialOf(repeats([3, 68], layout), 1)),
      );
      yield comparison(
        op,
        dtype,
        'empty',
        EMPTY_SHAPES.map((shape) => trialOf(repeats(shape), 1)),
      );
    }
  }

  const patterns: Sampler[] = [(_, i) => i, (_, i) => -i, () => 7, () => Number.NaN, (_, i) => i % 2];
  yield comparison(
    'argSort',
    'float32',
    'patterns',
    patterns.map((values) => ranked(input('float32', [2, 300], values), 1)),
  );
  // Sorting by bits would part the two zeros, and put a NaN whose sign is set first.
  yield comparison('argSort', 'float32', 'signs', {
    inputs: [input('float32', [2, 70], oneOf([0, 1, Number.NaN])), input('bool', [2, 70])],
    run: ([x, isNegated]) => isNegated.where(x.neg(), x).argSort(),
  });

  const rarelySpecial: Sampler = (random, i) =>
    random() < 0.01 ? oneOf([Infinity, -Infinity, Number.NaN])(random, i) : 1;
  yield comparison('cumSum', 'float32', 'special', scanned(input('float32', [20, 130], rarelySpecial), 1));
  yield comparison('cumSum', 'float32', 'pairwise', {
    ...scanned(
      input('float32', [200_000], () => 0.1),
      0,
    ),
    accuracy: 'sum',
  });
  // In float16, adding one stops having any effect at 2048.
  yield comparison('cumSum', 'float16', 'wide-sums', {
    ...scanned(input('float16', [5000], uniform(0.5, 1)), 0),
    accuracy: 'sum',
  });
}

function* everyOp(dtype: DType): Iterable<Case> {
  yield comparison('cumSum', dtype, 'values', {
    ...scanned(input(dtype, [3, 70]), -1),
    accuracy: 'sum',
    magnitude: ([x]) => x.abs().cumSum(-1),
  });
  const edges = [...specials(dtype), ...(isFloat(dtype) ? extremes(dtype) : [])];
  const x = input(dtype, [3, 70], mixture(typical(dtype), oneOf(edges)));
  yield comparison('argSort', dtype, 'values', ranked(x, -1));
  yield comparison('sort', dtype, 'values', {
    inputs: [x],
    run: ([x]) => [x.sort(), x.sort(-1, { descending: true })],
  });
  yield comparison('topK', dtype, 'values', {
    inputs: [x],
    run: ([x]) => [x.topK(5), x.topK(70), x.topK(0), x.topK(9, { largest: false })].flatMap(Object.values),
  });
}

function scanned(x: Input, axis: number): Trial {
  return { label: `axis ${axis}`, inputs: [x], run: ([x]) => x.cumSum(axis) };
}

function ranked(x: Input, axis: number): Trial {
  return {
    label: `axis ${axis}, ascending and descending`,
    inputs: [x],
    run: ([x]) => [x.argSort(axis), x.argSort(axis, { descending: true })],
  };
}
