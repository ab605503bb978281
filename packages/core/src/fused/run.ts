import { type GradientRule, isDifferentiatingTwice, isTracked, recordGradient } from '../autograd/tape.js';
import type { FusedKernel } from '../kernel/kernel.js';
import { launch } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import type { Scalar } from '../tensor/step.js';
import { type Value, viewOf } from '../tensor/storage.js';
import { Tensor } from '../tensor/tensor.js';

export interface FusedCall {
  readonly kernel: FusedKernel;
  readonly inputs: readonly Value[];
  readonly scalars: readonly Scalar[];
  /** Blank, for the kernel to fill. */
  readonly output: Value;
}

/**
 * Runs the backend's own kernel for a fused op if it has one, and the op's decomposition otherwise. If a gradient is
 * wanted for an input, it is always the decomposition, whose primitives have gradients.
 */
export function runFused(call: FusedCall, decomposition: () => Tensor): Tensor {
  return launchFused(call) ? new Tensor(call.output) : scope(decomposition);
}

/** Fills the output with the backend's own kernel, unless the op must be decomposed. */
export function launchFused({ kernel, inputs, scalars, output: { storage } }: FusedCall): boolean {
  if (storage.length === 0) return true;
  if (kernel.shape.includes(0) || inputs.some(isTracked) || !storage.device.supports(kernel)) return false;
  launch({ kernel, inputs: inputs.map((input) => input.storage), outputs: [storage], scalars });
  return true;
}

// An op with a backward pass of its own computes on `shielded` inputs, and then calls `recordFusedGradient`. That pass has
// no gradient itself, so for a second derivative both do nothing, and the tapes record the decomposition.

/** The same elements, hidden from `grad`. */
export function shielded(value: Value): Value {
  return isTracked(value) && !isDifferentiatingTwice() ? viewOf(value.storage, value) : value;
}

export function recordFusedGradient(rule: GradientRule): void {
  if (!isDifferentiatingTwice()) recordGradient(rule);
}
