import { ArgumentError, type DType, isTensor, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { describe, formatShape, isFloat, withMixed } from '@tensorloom/core/toolkit';

// What all the functions of the package do with their arguments and results.

/** A tensor, or an object of them. */
export type Results<Self> = Tensor | { [Name in keyof Self]: Tensor };

export function checkTensor(op: string, x: unknown): Tensor {
  if (!isTensor(x)) throw new ArgumentError(`${op}: expected a tensor, not ${describe(x)}`);
  return x;
}

export function checkMatrix(op: string, a: unknown): Tensor {
  const matrix = checkTensor(op, a);
  if (matrix.ndim < 2) throw new ShapeError(`${op}: expected a matrix, not shape ${formatShape(matrix.shape)}`);
  return matrix;
}

export function checkSquare(op: string, a: unknown): Tensor {
  const matrix = checkMatrix(op, a);
  if (matrix.shape.at(-1) === matrix.shape.at(-2)) return matrix;
  throw new ShapeError(`${op}: expected a square matrix, not shape ${formatShape(matrix.shape)}`);
}

/** The axis, counted from the front. */
export function checkAxis(op: string, axis: unknown, { ndim, shape }: Tensor): number {
  if (!Number.isInteger(axis)) throw new ArgumentError(`${op}: an axis must be an integer, not ${describe(axis)}`);
  const index = axis as number;
  if (index < -ndim || index >= ndim) throw new ShapeError(`${op}: shape ${formatShape(shape)} has no axis ${index}`);
  return index < 0 ? index + ndim : index;
}

/** With zeros after it along the axis, up to this length. */
export function extended(x: Tensor, axis: number, length: number): Tensor {
  const missing = length - x.shape[axis];
  return missing === 0 ? x : x.pad(x.shape.map((_, each) => [0, each === axis ? missing : 0]));
}

/**
 * Runs `compute` in a scope, on the inputs in float32 or float64, and gives its results the inputs' dtype. Mixed precision is off
 * meanwhile, since these algorithms do not survive products in float16.
 */
export function inFullPrecision<Result extends Results<Result>>(
  inputs: readonly Tensor[],
  compute: (...inputs: Tensor[]) => Result,
): Result {
  const floats = new Set(inputs.map(({ dtype }) => dtype).filter(isFloat));
  const wide: DType = floats.has('float64') ? 'float64' : 'float32';
  const [dtype] = floats.size === 1 ? floats : [wide];
  return scope(() => {
    const result = withMixed(false, () => compute(...inputs.map((input) => input.cast(wide))));
    if (isTensor(result)) return result.cast(dtype) as Result;
    return Object.fromEntries(Object.entries<Tensor>(result).map(([name, part]) => [name, part.cast(dtype)])) as Result;
  });
}
