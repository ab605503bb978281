import type { ScalarType } from '../data/dtype.js';

/** Ops on one float, giving a float. Each is good to about 1e-5, relative, over its whole domain. */
export type FloatOp =
  | 'sqrt'
  | 'exp'
  | 'expm1'
  | 'log'
  | 'log1p'
  /** Exact for powers of two. */
  | 'log2'
  | 'sin'
  | 'cos'
  | 'tanh'
  | 'erf'
  /** 1 - erf(x), without the cancellation. */
  | 'erfc'
  | 'floor'
  /** To the nearest integer, ties to even. */
  | 'round'
  /** To the nearest float16, ties to even, overflowing to infinity. The result keeps its type. */
  | 'roundToHalf'
  /** The same for bfloat16. Only a backend that lists that dtype meets it. */
  | 'roundToBfloat';

/** Ops on numbers of one type, giving that type. Integers wrap. */
export type ArithmeticOp =
  | 'neg'
  | 'abs'
  | 'add'
  | 'sub'
  | 'mul'
  /** Floats only. */
  | 'div'
  /** Floats only. */
  | 'atan2'
  /** As C's for floats. An integer to a negative power is 0, unless it is 1 or -1. */
  | 'pow'
  /** NaN if either side is. */
  | 'minimum'
  | 'maximum'
  /** As Python's. By integer zero both give 0. */
  | 'floorDiv'
  | 'remainder';

/** Ops on integers; `and`, `or` and `xor` take bools too. Only a shift's lowest five bits count. */
export type BitOp = 'and' | 'or' | 'xor' | 'shiftLeft' | 'shiftRight';

/** Ops on numbers of one type, giving a bool. A comparison with NaN is false. `isNan` takes floats only. */
export type PredicateOp = 'equal' | 'less' | 'lessEqual' | 'isNan';

/** All that a backend must be able to do to single values. Core spells every other element-wise op in these. */
export type ScalarOp =
  | FloatOp
  | ArithmeticOp
  | BitOp
  | PredicateOp
  /** `where(condition, a, b)`. */
  | 'where'
  /**
   * To the node's type. To bool: whether it is not zero. To an integer: truncates, saturates, and takes NaN to 0. From a
   * float to its own type: rounds an accumulator that was kept wider.
   */
  | 'cast';

/** A number that survives JSON. `Number(literal)` gives its value. */
export type Literal = number | 'NaN' | 'Infinity' | '-Infinity';

/** One step of an expression. `type` is the type of its result. */
export type ExpressionNode = { readonly type: ScalarType } & (
  | /** The current element of `kernel.inputs[index]`, widened to its scalar type. */
  { readonly op: 'input'; readonly index: number }
  /** The address that `kernel.positions[index]` gives for the current step, as an integer. */
  | { readonly op: 'position'; readonly index: number }
  /** `scalars[index]` of the launch. */
  | { readonly op: 'scalar'; readonly index: number }
  | { readonly op: 'constant'; readonly value: Literal }
  /** In an epilogue, the result of the reduction or the product. Only a projection has a `second`. */
  | { readonly op: 'accumulator'; readonly second?: true }
  /** `args` are indices of earlier nodes. */
  | { readonly op: ScalarOp; readonly args: readonly number[] }
);

/** A straight-line program on single values. Its last node is its result. */
export type Expression = readonly ExpressionNode[];

/** A number in the form that a `constant` node holds. */
export function toLiteral(value: number): Literal {
  return Number.isFinite(value) ? value : (String(value) as Literal);
}
