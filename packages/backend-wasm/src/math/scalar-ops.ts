import { range, type ScalarOp, type ScalarType } from '@tensorloom/core/backend';
import { Floats, Ints, type Numbers, Uints } from '../assembler/numbers.js';
import { LANES, type Mask, type Vector } from '../assembler/vector.js';
import { fromBfloats, toBfloats } from './bfloat.js';
import { floorDiv, integerFloorDiv, integerRemainder, remainder } from './division.js';
import { erf, erfc, exp, expm1, log, log1p, log2, tanh } from './exponential.js';
import { fromHalves, toHalves } from './half.js';
import { integerPow, pow } from './power.js';
import { atan2, cos, sin } from './trigonometry.js';

// Every op of core's expressions, on four lanes at once.

type Table<Some> = Partial<Record<ScalarOp, (a: Some, b: Some) => Numbers>>;

const toBools = (mask: Mask) => mask.as(Ints).neg();
export const isTrue = (bools: Numbers) => bools.as(Ints).equals(1);

const FLOAT_OPS: Table<Floats> = {
  ...{ exp, expm1, log, log1p, log2, sin, cos, tanh, erf, erfc, atan2, pow, floorDiv, remainder },
  sqrt: (a) => a.sqrt(),
  floor: (a) => a.floor(),
  round: (a) => a.round(),
  roundToHalf: (a) => fromHalves(toHalves(a)),
  roundToBfloat: (a) => fromBfloats(toBfloats(a)),
  neg: (a) => a.neg(),
  abs: (a) => a.abs(),
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  div: (a, b) => a.div(b),
  minimum: (a, b) => a.min(b),
  maximum: (a, b) => a.max(b),
  equal: (a, b) => toBools(a.equals(b)),
  less: (a, b) => toBools(a.isLess(b)),
  lessEqual: (a, b) => toBools(a.isAtMost(b)),
  isNan: (a) => toBools(a.isNan()),
};

const INTEGER_OPS: Table<Ints> = {
  pow: integerPow,
  floorDiv: integerFloorDiv,
  remainder: integerRemainder,
  neg: (a) => a.neg(),
  abs: (a) => a.abs(),
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  minimum: (a, b) => a.min(b),
  maximum: (a, b) => a.max(b),
  and: (a, b) => a.and(b),
  or: (a, b) => a.or(b),
  xor: (a, b) => a.xor(b),
  // SIMD shifts all lanes by one count.
  shiftLeft: (a, b) => range(LANES).reduce((x, i) => x.withLane(i, a.lane(i).shift('shl', b.lane(i))), a),
  shiftRight: (a, b) => range(LANES).reduce((x, i) => x.withLane(i, a.lane(i).shift(`shr_${a.sign}`, b.lane(i))), a),
  equal: (a, b) => toBools(a.equals(b)),
  less: (a, b) => toBools(a.isLess(b)),
  lessEqual: (a, b) => toBools(a.isAtMost(b)),
};

/** `type` is that of the result. */
export function applyOp(op: ScalarOp, type: ScalarType, [a, b, c]: readonly Numbers[]): Numbers {
  if (op === 'cast') return cast(a, type);
  if (op === 'where') return choose(isTrue(a), b, c);
  const result = a instanceof Floats ? FLOAT_OPS[op]?.(a, b as Floats) : INTEGER_OPS[op]?.(a, b as Ints);
  if (!result) throw new TypeError(`There is no ${op} that gives ${type}`);
  return result;
}

/** `when`, for values whose class is only known as the kernel is written. */
export function choose(mask: Mask, a: Numbers, b: Numbers | number): Numbers {
  return (a as Vector).when(mask, b) as Numbers;
}

/** The bits, as values of that type. */
export function typed(bits: Vector, type: ScalarType): Numbers {
  if (type === 'float32') return bits.as(Floats);
  return bits.as(type === 'uint32' ? Uints : Ints);
}

export function toFloats(x: Numbers): Floats {
  return x instanceof Floats ? x : x.toFloats();
}

export function cast(x: Numbers, type: ScalarType): Numbers {
  if (type === 'float32') return toFloats(x);
  if (type === 'bool') return toBools(x.equals(0).not());
  const sign = type === 'uint32' ? 'u' : 's';
  if (x instanceof Floats) return typed(x.apply(`i32x4.trunc_sat_f32x4_${sign}`), type);
  if (x.sign === sign) return x;
  return typed(sign === 'u' ? x.max(0) : x.min(0x7fffffff), type);
}
