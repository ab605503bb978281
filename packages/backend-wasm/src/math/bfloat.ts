import { asFloats, type Floats, Ints, ints, Uints } from '../assembler/numbers.js';

// A bfloat16 is the upper half of a float32.

/** From the low half of each lane. */
export function fromBfloats(bfloats: Ints): Floats {
  return asFloats(bfloats.shiftLeft(16));
}

/** From eight packed bfloat16s. */
export function fromEightBfloats(bfloats: Ints): Floats[] {
  return [
    [0, 8, 1, 9, 2, 10, 3, 11],
    [4, 12, 5, 13, 6, 14, 7, 15],
  ].map((parts) => asFloats(ints(0).shuffle(bfloats, parts)));
}

/** Rounds to nearest, ties to even. A NaN is replaced first, since a carry could turn it into an infinity or a zero. */
export function toBfloats(x: Floats): Ints {
  const bits = ints(0x7fc00000).when(x.isNan(), x.bits);
  const isOdd = bits.shiftRight(16).and(1);
  return bits.add(0x7fff).add(isOdd).as(Uints).shiftRight(16).as(Ints);
}
