import { LimitError, type Tensor } from '@tensorloom/core';

/** NumPy's limit. */
const MAX_AXES = 64;

/** Gives a shape that a file claims, unless no tensor could have it. */
export function checkShape(shape: unknown, fail: (fault: string) => never): number[] {
  if (Array.isArray(shape) && shape.length > MAX_AXES) fail(`${shape.length} axes, and the limit is ${MAX_AXES}`);
  // Zeros are left out of the product, so that an empty tensor cannot hide absurd dimensions.
  if (isCounts(shape) && Number.isSafeInteger(shape.reduce((size, n) => size * (n || 1), 1))) return shape;
  return fail(`the impossible shape ${JSON.stringify(shape)}`);
}

/** Refuses to write what could not be read back. */
export function checkSavable(subject: string, { shape }: Tensor): void {
  checkShape(shape, (fault) => {
    throw new LimitError(`${subject} has ${fault}`);
  });
}

export function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((n) => Number.isSafeInteger(n) && n >= 0);
}
