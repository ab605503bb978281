import { ArgumentError, isTensor, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/backend';

/** Throws unless each of `sizes` is a whole number above zero. */
export function requireSizes(caller: string, sizes: Record<string, number>): void {
  for (const [name, size] of Object.entries(sizes)) {
    if (!Number.isInteger(size) || size < 1) {
      throw new ArgumentError(`${caller}: ${name} must be a whole number above 0, but is ${describe(size)}`);
    }
  }
}

/** Throws unless each of `inputs` is a tensor. */
export function requireTensors(caller: string, inputs: Record<string, unknown>): void {
  for (const [name, input] of Object.entries(inputs)) {
    if (!isTensor(input)) throw new ArgumentError(`${caller}: ${name} must be a tensor, but is ${describe(input)}`);
  }
}

/** Throws unless `options` is an object, for a caller that leaves its keys to another function. */
export function requireOptions(caller: string, options: unknown): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options) || isTensor(options)) {
    throw new ArgumentError(`${caller}: options must be an object, not ${describe(options)}`);
  }
}

export function shapeOf(x: Tensor): string {
  return `[${x.shape.join(', ')}]`;
}
