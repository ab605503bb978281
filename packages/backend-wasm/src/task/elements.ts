import { bytesPerElement, type DType, scalarTypeOf } from '@tensorloom/core/backend';
import { loop } from '../assembler/control.js';
import { type Int, type IntLike, int } from '../assembler/int.js';
import { Floats, floats, Ints, ints, type Numbers } from '../assembler/numbers.js';
import { loadBits, VECTOR_BYTES } from '../assembler/vector.js';
import { fromBfloats, fromEightBfloats, toBfloats } from '../math/bfloat.js';
import { fromEightHalves, fromHalves, toHalves } from '../math/half.js';
import { cast, toFloats, typed } from '../math/scalar-ops.js';

// Elements between memory and lanes. In between they are bits: each element in the low end of a lane, and zeros above.

export const FLOAT_BYTES = 4;
export const WORD_BYTES = 4;

/** The address of one of the dense floats at `start`. */
export function floatAt(start: Int, index: IntLike): Int {
  return start.add(int(index).mul(FLOAT_BYTES));
}

/** Sets so many floats to zero, and the rest of their last vector. */
export function clear(start: Int, count: Int): void {
  loop(start, floatAt(start, count), VECTOR_BYTES, (address) => floats(0).store(address));
}

const BITS = { 1: 8, 2: 16, 4: 32 } as const;
const widthOf = (dtype: DType) => BITS[bytesPerElement(dtype) as keyof typeof BITS];

/** How a float of two bytes is widened and rounded. */
interface NarrowCodec {
  decode(bits: Ints): Floats;
  /** From a vector that is packed with eight. */
  decodeEight(bits: Ints): Floats[];
  encode(value: Floats): Ints;
}

export const NARROW_CODECS: Partial<Record<DType, NarrowCodec>> = {
  float16: { decode: fromHalves, decodeEight: fromEightHalves, encode: toHalves },
  bfloat16: { decode: fromBfloats, decodeEight: fromEightBfloats, encode: toBfloats },
};

export function decode(bits: Ints, dtype: DType): Numbers {
  return NARROW_CODECS[dtype]?.decode(bits) ?? typed(bits, scalarTypeOf(dtype));
}

export function encode(value: Numbers, dtype: DType): Ints {
  const narrow = NARROW_CODECS[dtype];
  if (narrow) return narrow.encode(toFloats(value));
  const bits = (value instanceof Floats || dtype === 'float32' ? cast(value, scalarTypeOf(dtype)) : value).as(Ints);
  return dtype === 'uint8' ? bits.and(0xff) : bits;
}

/** Four neighbours. Memory ends in a margin, so this may run past the end of a buffer. */
export function loadRun(dtype: DType, address: Int, offset: number): Ints {
  const width = widthOf(dtype);
  if (width === 32) return Ints.load(address, offset);
  if (width === 16) return new Ints(loadBits('v128.load16x4_u', address, offset));
  const bytes = new Ints(loadBits('v128.load32_zero', address, offset));
  return bytes.apply('i16x8.extend_low_i8x16_u').apply('i32x4.extend_low_i16x8_u');
}

/** One element in every lane. */
export function loadOne(dtype: DType, address: Int): Ints {
  const width = widthOf(dtype);
  const repeated = new Ints(loadBits(`v128.load${width}_splat`, address, 0));
  return width === 32 ? repeated : repeated.and(2 ** width - 1);
}

export function loadEach(dtype: DType, addresses: readonly Int[]): Ints {
  const width = widthOf(dtype);
  return addresses.reduce((bits, address, lane) => {
    if (width === 32 && lane === 0) return new Ints(loadBits('v128.load32_zero', address, 0));
    return bits.loadPart(width, (lane * 32) / width, address);
  }, ints(0));
}

export function storeRun(dtype: DType, address: Int, offset: number, bits: Ints): void {
  const width = widthOf(dtype);
  if (width === 32) bits.store(address, offset);
  else {
    const halves = bits.apply('i16x8.narrow_i32x4_u', bits);
    if (width === 16) halves.storePart(64, 0, address, offset);
    else halves.apply('i8x16.narrow_i16x8_u', halves).storePart(32, 0, address, offset);
  }
}

export function storeLane(dtype: DType, address: Int, bits: Ints, lane: number): void {
  const width = widthOf(dtype);
  bits.storePart(width, (lane * 32) / width, address);
}
