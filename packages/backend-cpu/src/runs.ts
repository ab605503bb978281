import { isFloat, type ScalarOp, type ScalarType } from '@tensorloom/core/backend';
import { FLOAT_OPS, scalarFunction, TO_TYPE } from './scalar-ops.js';

// Scalar ops over many elements. An engine inlines a call only in a loop that always meets the same function, and for the cheapest
// ops the call would be most of the time. So each of those has a loop of its own.

type RunFunction = (y: Float64Array, length: number, a: Float64Array, b: Float64Array, c: Float64Array) => void;

const { abs, add, sub, mul, xor, equal, less, lessEqual, where } = FLOAT_OPS;

// biome-ignore format: a table
const OWN_LOOPS: Partial<Record<ScalarOp, RunFunction>> = {
  abs: (y, n, a) => { for (let i = 0; i < n; i++) y[i] = abs(a[i], 0, 0); },
  add: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = add(a[i], b[i], 0); },
  sub: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = sub(a[i], b[i], 0); },
  mul: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = mul(a[i], b[i], 0); },
  xor: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = xor(a[i], b[i], 0); },
  equal: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = equal(a[i], b[i], 0); },
  less: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = less(a[i], b[i], 0); },
  lessEqual: (y, n, a, b) => { for (let i = 0; i < n; i++) y[i] = lessEqual(a[i], b[i], 0); },
  where: (y, n, a, b, c) => { for (let i = 0; i < n; i++) y[i] = where(a[i], b[i], c[i]); },
};

/** As `scalarFunction`. `roundAll` must still be applied to what it gives. */
export function runFunction(op: ScalarOp, type: ScalarType): RunFunction {
  const compute = scalarFunction(op, type);
  const own = op !== 'cast' && compute === FLOAT_OPS[op] ? OWN_LOOPS[op] : undefined;
  return (
    own ??
    ((y, length, a, b, c) => {
      for (let i = 0; i < length; i++) y[i] = compute(a[i], b[i], c[i]);
    })
  );
}

/** Rounds or wraps results to their type. */
export function roundAll(values: Float64Array, length: number, type: ScalarType): void {
  if (type === 'float32') for (let i = 0; i < length; i++) values[i] = TO_TYPE.float32(values[i]);
  else if (type !== 'bool' && !isFloat(type)) for (let i = 0; i < length; i++) values[i] = TO_TYPE[type](values[i]);
}
