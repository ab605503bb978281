/** Xor-shifts and multiplications after which each bit of a word depends on all the others: a shift and a factor each. */
export const SCRAMBLE = [
  [16, 0x7feb352d],
  [15, 0x846ca68b],
  [16, 1],
] as const;
