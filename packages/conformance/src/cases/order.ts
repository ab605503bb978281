import { DTYPES, type DType, type Shape } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, VIEWS } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import {
  around,
  extremes,
  integers,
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

  yield* longCases();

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

/** Rows that take several workgroups, and for `topK` several rounds. */
function* longCases(): Iterable<Case> {
  const whole = (shape: Shape, layout?: Input['layout']) => input('float32', shape, integers(-999, 999), layout);
  const edges = [7, 8, 9, 14, 15, ...around(1792, 2048, 3584), 5377, 9000];
  yield comparison(
    'argSort',
    'float32',
    'tile-edges',
    edges.map((length) => ranked(whole([2, length]), 1)),
  );
  yield comparison('cumSum', 'int32', 'tile-edges', [
    ...edges.map((length) => scanned(input('int32', [2, length]), 1)),
    ...[9, 40].map((columns) => scanned(input('int32', [4200, columns]), 0)),
  ]);

  const lengths = [1, 9, 130, ...around(1792, 4096), 8200];
  yield comparison(
    'topK',
    'float32',
    'lengths',
    lengths.map((length) => picked(whole([2, length]), [1, Math.min(length, 50)])),
  );
  yield comparison('topK', 'float32', 'counts', picked(whole([9000]), [112, 113, 128, 129, 1793, 9000]));
  yield comparison('topK', 'float16', 'vocabulary', picked(input('float16', [1, 70_001], uniform(-4, 4)), [128]));
  yield comparison('topK', 'float32', 'axes', [picked(whole([2100, 3, 2]), [5], 0), picked(whole([9, 35, 3]), [5], 1)]);
  yield comparison(
    'topK',
    'float32',
    'views',
    VIEWS.map((layout) => picked(whole([3, 2000], layout), [5])),
  );
  yield comparison('topK', 'float32', 'empty', [picked(whole([0, 4]), [2]), picked(whole([4, 0]), [0])]);

  // The fourth gives all the largest to a few of a workgroup's threads.
  const patterns: Sampler[] = [
    (_, i) => i,
    () => 7,
    () => Number.NaN,
    (random, i) => (i % 256) + random(),
    oneOf([-Infinity, Infinity, Number.NaN, 0]),
  ];
  const long = patterns.map((values) => input('float32', [9000], values));
  yield comparison(
    'topK',
    'float32',
    'patterns',
    long.map((x) => picked(x, [112, 300])),
  );
  yield comparison(
    'argSort',
    'float32',
    'long-patterns',
    long.map((x) => ranked(x, 0)),
  );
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

function picked(x: Input, counts: number[], axis = -1): Trial {
  return {
    label: `${counts.join(', ')} along axis ${axis}, the largest and the smallest`,
    inputs: [x],
    run: ([x]) => counts.flatMap((k) => [true, false].map((largest) => x.topK(k, { axis, largest }).indices)),
  };
}

function ranked(x: Input, axis: number): Trial {
  return {
    label: `axis ${axis}, ascending and descending`,
    inputs: [x],
    run: ([x]) => [x.argSort(axis), x.argSort(axis, { descending: true })],
  };
}
