import type { Addressing } from '../data/layout.js';
import type { Shape } from '../data/shape.js';

/**
 * How a kernel's weight is packed. Its last four loops are `[blocks, words, slots, 2]`, and the first three of those run along a
 * row. A uint32 of `codes` holds `slots` of them, the first in its lowest bits. For every other operand, the last loop leads from the
 * first of a block's entries to its last, and any between lie side by side.
 */
export interface Packing {
  /**
   * What a code stands for, with the numbers a and b of its group. For `'ranges'` that is a + code · (b − a) / (2^bits − 1), for
   * `'affine'` a · code + b, and for `'symmetric'`, which has no b, a · (code − 2^(bits − 1)).
   */
  readonly scheme: 'ranges' | 'affine' | 'symmetric';
  readonly bits: number;
  /**
   * How many bits of each code are in `highCodes`. A word of those serves 4 / highBits words of codes: in each of its nibbles it has,
   * from the lowest on, the high bits of each one's code in that nibble.
   */
  readonly highBits: number;
  /** A block's numbers are its `ranges` or `scales`. */
  readonly blockSize: number;
  /** With `multipliers`, a group's numbers are its block's times its own bytes, less 128 if symmetric. Otherwise it is a block. */
  readonly groupSize: number;
}

/** The format of a weight, from its kernel's loops and its operands by name. */
export function packingOf(shape: Shape, operands: Readonly<Record<string, Addressing | undefined>>): Packing {
  const { ranges, scales, highCodes, multipliers } = operands;
  const [words, slots] = shape.slice(-3);
  const blockSize = words * slots;
  const entriesOf = ({ strides }: Addressing) => strides[shape.length - 1] + 1;
  const numbers = scales && !ranges ? entriesOf(scales) : 2;
  const highBits = highCodes ? (entriesOf(highCodes) * 32) / blockSize : 0;
  return {
    scheme: ranges ? 'ranges' : numbers === 2 ? 'affine' : 'symmetric',
    bits: 32 / slots + highBits,
    highBits,
    blockSize,
    groupSize: multipliers ? (blockSize * numbers) / entriesOf(multipliers) : blockSize,
  };
}
