export function ceilDiv(count: number, size: number): number {
  return Math.ceil(count / size);
}

/** The smallest power of two that is at least `count`. */
export function ceilPowerOfTwo(count: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(1, count)));
}
