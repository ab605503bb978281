import type { DType } from '../data/dtype.js';
import type { Storage, Value } from './storage.js';

// What `grad` tells the ops about precision.

let mixed = false;

/** Whether the forward pass of a `grad` with `precision: 'mixed'` is running. */
export function isMixed(): boolean {
  return mixed;
}

/** Calls `fn` with mixed precision on or off, whatever the `grad` around it says. */
export function withMixed<Result>(isOn: boolean, fn: () => Result): Result {
  const outer = mixed;
  mixed = isOn;
  try {
    return fn();
  } finally {
    mixed = outer;
  }
}

/** The dtype for a result that float16 may be too small for, such as a sum, a power, a probability or a loss. */
export function rangeDTypeOf(dtype: DType): DType {
  return mixed && dtype === 'float16' ? 'float32' : dtype;
}

/**
 * The float16 storage whose gradients are wanted in float32: parameters under a loss scale, and copies of wider tensors.
 * A weight's gradient is a sum over the batch, so it would be the first to overflow.
 */
export const widelyDifferentiated = /* @__PURE__ */ new WeakSet<Storage>();

/** The dtype in which a rule should give the gradient of `value`. The value's own is never wrong, only less exact. */
export function gradientDTypeOf({ storage }: Value): DType {
  return widelyDifferentiated.has(storage) ? 'float32' : storage.dtype;
}
