import { type Axes, DTYPES, type DType, type Shape } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, VIEWS } from '../harness/inputs.js';
import type { Tolerance, Trial } from '../harness/trial.js';
import {
  allPairs,
  around,
  eitherSign,
  FLOATS,
  integers,
  type Sampler,
  small,
  specials,
  typical,
  uniform,
} from '../harness/values.js';

const TOLERANCES = {
  sum: (axis) => ({ accuracy: 'sum', magnitude: ([x]) => x.abs().sum(axis) }),
  mean: (axis) => ({ accuracy: 'sum', magnitude: ([x]) => x.abs().mean(axis) }),
  std: (axis) => ({ accuracy: 'sum', magnitude: ([x]) => x.abs().mean(axis) }),
  variance: (axis) => ({ accuracy: 'sum', magnitude: ([x]) => x.square().mean(axis) }),
  prod: () => ({ accuracy: 'sum' }),
  // A sum's relative error is its logarithm's absolute error.
  logSumExp: () => ({ accuracy: 'composite', magnitude: 1 }),
  max: () => ({}),
  min: () => ({}),
  argMax: () => ({}),
  argMin: () => ({}),
  all: () => ({}),
  any: () => ({}),
  hasNonFinite: () => ({}),
} satisfies Record<string, (axis: Axes) => Tolerance>;

type Reduction = keyof typeof TOLERANCES;

const LENGTHS = [1, 2, ...around(4, 16, 32, 64, 128, 256, 1024, 4096), 16385, 70001];

/** Few long columns and many short ones, which are shared out among threads in different ways. */
const COLUMNS = [
  [2, 1025],
  [33, 31],
  [64, 64],
  [257, 65],
  [1025, 5],
  [5000, 33],
  [70001, 2],
];

export function* reductionCases(): Iterable<Case> {
  for (const op of Object.keys(TOLERANCES) as Reduction[]) {
    for (const dtype of DTYPES) {
      const axes = dtype === 'float32' && /^(sum|max|argMax|variance)/.test(op) ? [-1, 0, null, [0, 2]] : [-1];
      const x = input(dtype, [3, 5, 11], valuesFor(op, dtype));
      yield comparison(
        op,
        dtype,
        'values',
        axes.map((axis) => trialOf(op, x, axis)),
      );
      if (isFloat(dtype) || /^(max|min|arg|sum|prod)/.test(op))
        yield comparison(op, dtype, 'special', specialPairs(op, dtype));
    }
    const empties = [trialOf(op, input('float32', [0, 3]), 1), trialOf(op, input('float32', []), null)];
    if (!/^(max|min|arg)/.test(op)) empties.push(trialOf(op, input('float32', [3, 0]), 1));
    yield comparison(op, 'float32', 'empty', empties);
  }
  yield* sizes();
  yield* needles();
  yield* precision();
}

function trialOf(op: Reduction, x: Input, axis: Axes, tolerance: Tolerance = TOLERANCES[op](axis)): Trial {
  return { label: `axis ${JSON.stringify(axis)}`, inputs: [x], run: ([x]) => x[op](axis), ...tolerance };
}

/** Values for which the answer is not a foregone conclusion. */
function valuesFor(op: Reduction, dtype: DType): Sampler {
  const rarely =
    (rare: number, usual: Sampler): Sampler =>
    (random, i) =>
      random() < 0.06 ? rare : usual(random, i);
  if (op === 'all') return rarely(0, () => 1);
  if (op === 'any') return rarely(1, () => 0);
  if (op === 'hasNonFinite' && isFloat(dtype)) return rarely(Infinity, typical(dtype));
  if (op === 'prod' && isFloat(dtype)) return eitherSign(uniform(0.8, 1.25));
  return op === 'prod' && dtype === 'bool' ? rarely(0, () => 1) : typical(dtype);
}

/** A row for each pair of special values. */
function specialPairs(op: Reduction, dtype: DType): Trial {
  const [left, right] = allPairs(specials(dtype));
  const rows = left.flatMap((value, i) => Array.from({ length: 11 }, (_, column) => (column === 7 ? right[i] : value)));
  return trialOf(op, input(dtype, [left.length, 11], rows), -1);
}

/** Small whole numbers sum exactly in any order, so one lost element among thousands shows. */
function* sizes(): Iterable<Case> {
  const plans = [
    ['sum', 'float32'],
    ['sum', 'uint8'],
    ['sum', 'float16'],
    ['max', 'int32'],
    ['argMin', 'float32'],
  ] as const;
  for (const [op, dtype] of plans) {
    const values = op === 'sum' ? small(dtype) : small(dtype, 1e5);
    const trial = (shape: Shape, axis: Axes, layout?: Input['layout']) =>
      trialOf(op, input(dtype, shape, values, layout), axis, {
        accuracy: dtype === 'float16' ? 'arithmetic' : 'exact',
      });
    yield comparison(
      op,
      dtype,
      'rows',
      LENGTHS.map((length) => trial([3, length], 1)),
    );
    yield comparison(op, dtype, 'columns', [...COLUMNS.map((shape) => trial(shape, 0)), trial([3, 300, 5], 1)]);
    yield comparison(
      op,
      dtype,
      'whole',
      [255, 4097, 300_001].map((length) => trial([length], null)),
    );
    yield comparison(
      op,
      dtype,
      'views',
      VIEWS.map((layout) => trial([3, 4, 68], -1, layout)),
    );
    if (dtype !== 'float32') continue;
    yield comparison(
      op,
      dtype,
      'axes-of-views',
      VIEWS.flatMap((layout) => [trial([9, 4, 68], [0, 2], layout), trial([9, 4, 68], null, layout)]),
    );
  }
}

/** Row i holds its needle at place i, counted round the row in big steps, and again at the very end. */
function* needles(): Iterable<Case> {
  const haystack = (length: number, needle: number, hay: Sampler): Input => {
    const rows = length < 300 ? length : 9;
    return input('float32', [rows, length], (random, index) => {
      const [row, column] = [Math.floor(index / length), index % length];
      const place = Math.round((row * (length - 1)) / (rows - 1));
      return column === place || (row % 2 === 1 && column === length - 1) ? needle : hay(random, index);
    });
  };
  const search = (op: Reduction, needle: number, hay: Sampler) =>
    [5, 70, 257, 20_001].map((length) => trialOf(op, haystack(length, needle, hay), -1, {}));

  for (const op of ['max', 'min', 'argMax', 'argMin', 'sum', 'hasNonFinite'] as const) {
    yield comparison(op, 'float32', 'nan-anywhere', search(op, Number.NaN, small('float32')));
  }
  // All on one side of zero, where a padded tile would win.
  for (const op of ['max', 'argMax'] as const)
    yield comparison(op, 'float32', 'ties', search(op, -1, integers(-9, -2)));
  for (const op of ['min', 'argMin'] as const) yield comparison(op, 'float32', 'ties', search(op, 1, integers(2, 9)));
  yield comparison(
    'argMax',
    'float32',
    'all-infinite',
    search('argMax', -Infinity, () => -Infinity),
  );
  yield comparison(
    'argMin',
    'float32',
    'all-infinite',
    search('argMin', Infinity, () => Infinity),
  );
  yield comparison(
    'prod',
    'float32',
    'lengths',
    search(
      'prod',
      3,
      eitherSign(() => 1),
    ),
  );
  yield comparison(
    'all',
    'float32',
    'one-false',
    search('all', 0, () => 1),
  );
  yield comparison(
    'any',
    'float32',
    'one-true',
    search('any', 1, () => 0),
  );
}

function* precision(): Iterable<Case> {
  // One after another in float32, a million tenths are off by a hundredth.
  const tenths = (shape: Shape) => input('float32', shape, () => 0.1);
  const own = { accuracy: 'sum' } as const;
  yield comparison('sum', 'float32', 'pairwise', [
    trialOf('sum', tenths([1_000_000]), 0, own),
    trialOf('sum', tenths([100_000, 8]), 0, own),
  ]);
  yield comparison(
    'mean',
    'float16',
    'beyond-its-range',
    trialOf('mean', input('float16', [5000], uniform(3e4, 6e4)), 0),
  );
  yield comparison(
    'logSumExp',
    'float32',
    'beyond-exp',
    trialOf(
      'logSumExp',
      input('float32', [9, 70], (random, i) => 500 * (Math.floor(i / 70) - 4) + random()),
      -1,
    ),
  );
  for (const dtype of FLOATS) {
    const x = input(dtype, [5, 33]);
    yield comparison('variance', dtype, 'correction', {
      inputs: [x],
      run: ([x]) => [x.variance(1, { correction: 1, keepDims: true }), x.std(1, { correction: 1 })],
      accuracy: 'sum',
    });
  }
  // The mean may be off by 1e-5 · 4096, and the variance by the square of that. The one-pass formula is off by 1.
  const farOut = input('float32', [5, 300], uniform(4095, 4097));
  yield comparison(
    'variance',
    'float32',
    'far-from-zero',
    trialOf('variance', farOut, -1, { accuracy: 'sum', magnitude: 1e-5 * 4096 ** 2 }),
  );
}
