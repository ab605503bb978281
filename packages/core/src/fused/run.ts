import { isTracked } from '../autograd/tape.js';
import type { FusedKernel } from '../kernel/kernel.js';
import { launch } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import type { Scalar } from '../tensor/step.js';
import type { Value } from '../tensor/storage.js';
import { Tensor } from '../tensor/tensor.js';

export interface FusedCall {
  readonly kernel: FusedKernel;
  readonly inputs: readonly Value[];
  readonly scalars: readonly Scalar[];
  /** Blank, for the kernel to fill. */
  readonly output: Value;
}

/**
 * Runs the backend's own kernel for a fused op if it has one, and the op's decomposition otherwise. Under `grad` it is
 * always the decomposition, whose primitives have gradients.
 */
export function runFused({ kernel, inputs, scalars, output }: FusedCall, decomposition: () => Tensor): Tensor {
  const { storage } = output;
  if (storage.length === 0) return new Tensor(output);
  if (kernel.shape.includes(0) || inputs.some(isTracked) || !storage.device.supports(kernel))
    return scope(decomposition);
  launch({ kernel, inputs: inputs.map((input) => input.storage), outputs: [storage], scalars });
  return new Tensor(output);
}
