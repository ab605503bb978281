import { asFloats, type Floats, type Ints, ints, Uints } from '../assembler/numbers.js';

// Wasm has no float16, so its bits are moved by hand. With its exponent and fraction in a float32's places, a float16 is
// only a power of two away from its value, whether it is normal or not.

const REBIAS = 2 ** 112;
const INFINITY_BITS = 0x7c00;

/** From the low half of each lane. */
export function fromHalves(halves: Ints): Floats {
  const placed = halves.shiftLeft(16).shiftRight(3).and(0x8fffe000);
  const isSpecial = halves.and(INFINITY_BITS).equals(INFINITY_BITS);
  return asFloats(placed.or(isSpecial.and(0x70000000))).mul(REBIAS);
}

/** From eight packed float16s, in two thirds of the instructions that two calls of `fromHalves` take. */
export function fromEightHalves(halves: Ints): Floats[] {
  const both = (half: number) => ints(half * 0x10001);
  const isSpecial = halves.and(both(INFINITY_BITS)).apply('i16x8.eq', both(INFINITY_BITS));
  const upper = halves
    .shiftBy('i16x8.shr_s', 3)
    .and(both(0x8fff))
    .or(isSpecial.and(both(0x7000)));
  const lower = halves.shiftBy('i16x8.shl', 13);
  return [
    [0, 8, 1, 9, 2, 10, 3, 11],
    [4, 12, 5, 13, 6, 14, 7, 15],
  ].map((parts) => asFloats(lower.shuffle(upper, parts)).mul(REBIAS));
}

/** Rounds to nearest, ties to even. */
export function toHalves(x: Floats): Ints {
  const size = x.abs();
  // The last place of 0.5 is a subnormal float16's, so the addition does the rounding.
  const subnormal = size.add(0.5).bits.sub(x.filled(0.5).bits);
  const isOdd = size.bits.shiftRight(13).and(1);
  const rounded = size.bits.add(0xfff - (112 << 23)).add(isOdd);
  const normal = rounded.shiftRight(13).min(INFINITY_BITS);
  const sign = x.as(Uints).shiftRight(16).and(0x8000);
  return subnormal
    .when(size.isLess(2 ** -14), normal)
    .or(x.isNan().and(0x200))
    .or(sign);
}
