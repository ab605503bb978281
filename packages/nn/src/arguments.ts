import { ArgumentError, type Tensor } from '@tensorloom/core';

/** Throws unless each of `sizes` is a whole number above zero. */
export function requireSizes(caller: string, sizes: Record<string, number>): void {
  for (const [name, size] of Object.entries(sizes)) {
    if (!Number.isInteger(size) || size < 1) {
      throw new ArgumentError(`${caller}: ${name} must be a whole number above 0, but is ${size}`);
    }
  }
}

/** Throws if any option is left over: one that was ignored would quietly give another result than PyTorch's. */
export function refuseOptions(caller: string, leftOver: object): void {
  const names = Object.keys(leftOver);
  if (names.length > 0) throw new ArgumentError(`${caller} has no option named ${names.join(' or ')}`);
}

export function shapeOf(x: Tensor): string {
  return `[${x.shape.join(', ')}]`;
}
