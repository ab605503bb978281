import type { DType, Shape } from '@tensorloom/core';
import type { WorstElement } from '../report.js';
import { type Accuracy, allowance } from './tolerance.js';

/** A tensor's contents, on the host. */
export interface Values {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly values: ArrayLike<number>;
}

/** What a case throws when the backend is wrong. */
export class Mismatch extends Error {
  override name = 'Mismatch';
  inputs: readonly string[] = [];
  worst?: WorstElement;
}

export function demand(holds: boolean, otherwise: string): void {
  if (!holds) throw new Mismatch(otherwise);
}

/** Throws unless every element is within its allowance. `magnitudes` has one for each element, or one for all. */
export function compare(
  what: string,
  actual: Values,
  expected: Values,
  accuracy: Accuracy,
  magnitudes: ArrayLike<number>,
) {
  const [found, wanted] = [actual, expected].map(({ dtype, shape }) => `${dtype} [${shape.join(', ')}]`);
  demand(found === wanted, `${what} is ${found}, but should be ${wanted}`);
  const count = expected.values.length;
  demand(actual.values.length === count, `${what} was read as ${actual.values.length} elements, but has ${count}`);

  let wrong = 0;
  let worst = { at: 0, allowed: 0, excess: 0, error: 0 };
  for (let at = 0; at < count; at++) {
    const is = actual.values[at];
    const should = expected.values[at];
    if (is === should || (Number.isNaN(is) && Number.isNaN(should))) continue;
    const magnitude = magnitudes[at % magnitudes.length];
    const allowed = Number.isFinite(should) ? allowance(expected.dtype, accuracy, magnitude, should, is) : 0;
    const error = Math.abs(is - should) || Infinity;
    if (error <= allowed) continue;
    wrong++;
    const excess = error / allowed;
    if (excess > worst.excess || (excess === worst.excess && error > worst.error))
      worst = { at, allowed, excess, error };
  }
  if (wrong === 0) return;

  const { at, allowed } = worst;
  const mismatch = new Mismatch(
    `${wrong} of ${count} elements of ${what}, ${found}, ${wrong > 1 ? 'are' : 'is'} wrong`,
  );
  mismatch.worst = {
    index: coordinatesOf(at, expected.shape),
    expected: expected.values[at],
    actual: actual.values[at],
    allowed,
  };
  throw mismatch;
}

function coordinatesOf(at: number, shape: Shape): number[] {
  let rest = at;
  const lastFirst = shape.toReversed().map((length) => {
    const coordinate = rest % length;
    rest = Math.floor(rest / length);
    return coordinate;
  });
  return lastFirst.reverse();
}
