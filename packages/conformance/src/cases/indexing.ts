import { DTYPES, type DType, type Shape } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, type Layout, VIEWS } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { around, integers, mixture, oneOf, small, specials, typical } from '../harness/values.js';

/** With it an index out of range has an answer, which the kernels must give. */
export const IGNORE = { outOfRange: 'ignore' } as const;

/** Indices into an axis of `length`, from both ends, with a few just outside it and a few far outside. */
function indices(shape: Shape, length: number, layout?: Layout): Input {
  const inside = integers(-length, length - 1);
  const outside = oneOf([length, -length - 1, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)]);
  return input('int32', shape, mixture(inside, inside, inside, outside), layout);
}

export function* indexingCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    const x = input(dtype, [5, 7, 3], mixture(typical(dtype), oneOf(specials(dtype))));
    yield comparison('take', dtype, 'values', [taken(x, indices([9], 5), 0), taken(x, indices([2, 6], 7), 1)]);
    yield comparison('takeAlongAxis', dtype, 'values', [
      takenAlong(x, indices([5, 11, 3], 7), 1),
      takenAlong(x, indices([1, 7, 4], 3), -1),
    ]);
    yield comparison('scatterAdd', dtype, 'values', [
      scattered(dtype, [5, 7], indices([33, 7], 5), 0),
      scattered(dtype, [5, 7], indices([4, 33], 7), 1),
    ]);
  }
  for (const dtype of ['uint8', 'float16', 'float32'] as const) {
    const viewed = (layout: Layout) => input(dtype, [6, 8], typical(dtype), layout);
    yield comparison(
      'take',
      dtype,
      'views',
      VIEWS.map((layout) => taken(viewed(layout), indices([5], 6, layout), 0)),
    );
    const widths = [1, ...around(4, 64, 256)];
    yield comparison(
      'take',
      dtype,
      'widths',
      widths.map((width) => taken(input(dtype, [11, width]), indices([13], 11), 0)),
    );
  }

  const table = input('float32', [6, 8]);
  yield comparison(
    'takeAlongAxis',
    'float32',
    'views',
    VIEWS.map((layout) => takenAlong({ ...table, layout }, indices([6, 12], 8, layout), 1)),
  );
  yield comparison('take', 'float32', 'empty', [
    taken(table, indices([0], 6), 0),
    taken(input('float32', [0, 3]), indices([2], 1), 0),
    taken(table, indices([], 6), 1),
  ]);
  yield comparison(
    'scatterAdd',
    'float32',
    'views',
    VIEWS.map((layout) => scattered('float32', [6, 8], indices([6, 12], 8, layout), 1, layout)),
  );
  yield comparison('scatterAdd', 'float32', 'empty', scattered('float32', [3, 4], indices([0, 4], 3), 0));
  // Thousands of writers on each element: a lost update shows.
  for (const dtype of ['float32', 'int32', 'uint32'] as const) {
    yield comparison('scatterAdd', dtype, 'collisions', scattered(dtype, [3], indices([10_001], 3), 0));
  }
  yield comparison(
    'scatterAdd',
    'float32',
    'embedding',
    [15, 16, 17, 256, 257, 4097].flatMap((count) => [embeddingGradient(count, 2), embeddingGradient(count, 300)]),
  );
  yield comparison('scatterAdd', 'float32', 'special', {
    inputs: [
      input('float32', [40], oneOf(specials('float32'))),
      indices([90], 40),
      input('float32', [90], oneOf(specials('float32'))),
    ],
    run: ([x, picks, updates]) => x.scatterAdd(picks, updates, 0, IGNORE),
  });

  for (const dtype of ['uint8', 'int32', 'uint32'] as const) {
    const picks = input(dtype, [4, 9], mixture(small(dtype, 7), oneOf(specials(dtype))));
    yield comparison('oneHot', dtype, 'values', { inputs: [picks], run: ([picks]) => picks.oneHot(7, IGNORE) });
    yield comparison('take', 'float32', `by-${dtype}`, taken(table, picks, 0));
  }
}

function taken(x: Input, picks: Input, axis: number): Trial {
  return { label: `axis ${axis}`, inputs: [x, picks], run: ([x, picks]) => x.take(picks, axis, IGNORE) };
}

function takenAlong(x: Input, picks: Input, axis: number): Trial {
  return { label: `axis ${axis}`, inputs: [x, picks], run: ([x, picks]) => x.takeAlongAxis(picks, axis, IGNORE) };
}

/** The order of the additions is free, so floats are small whole numbers, whose sums do not depend on it. */
function scattered(dtype: DType, shape: Shape, picks: Input, axis: number, layout?: Layout): Trial {
  const values = isFloat(dtype) ? small(dtype) : typical(dtype);
  return {
    label: `axis ${axis}`,
    inputs: [input(dtype, shape, values, layout), picks, input(dtype, picks.shape, values, layout)],
    run: ([x, picks, updates]) => x.scatterAdd(picks, updates, axis, IGNORE),
  };
}

/** Whole rows go to one place, as in an embedding's gradient. Some of the ids are negative, and some out of range. */
function embeddingGradient(count: number, rows: number): Trial {
  const values = small('float32');
  return {
    inputs: [
      input('float32', [rows, 5], values),
      input('int32', [count, 1], integers(-rows - 1, rows)),
      input('float32', [count, 5], values),
    ],
    run: ([x, ids, updates]) => x.scatterAdd(ids.broadcastTo(updates.shape), updates, 0, IGNORE),
  };
}
