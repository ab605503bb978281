import { isFloat } from '../data/dtype.js';
import type { Value } from '../tensor/storage.js';
import type { Tensor } from '../tensor/tensor.js';

/** How gradients flow back through one op. */
export interface GradientRule {
  readonly inputs: readonly Value[];
  readonly outputs: readonly Value[];
  /** The values that `backward` reads. The tape keeps their storage alive, and no other. */
  readonly saved?: readonly Value[];
  /** The gradient of each input, given the cotangent of each output. It may leave out those that are not `wanted`. */
  backward(cotangents: readonly Tensor[], wanted: readonly boolean[]): readonly (Tensor | undefined | null)[];
}

/** The ops that one call of `grad` has seen depend on its argument. */
export class Tape {
  readonly tracked = new Set<Value>();
  readonly #rules: GradientRule[] = [];

  push(rule: GradientRule): void {
    for (const { storage } of rule.saved ?? []) storage.retain();
    for (const output of rule.outputs) if (isFloat(output.storage.dtype)) this.tracked.add(output);
    this.#rules.push(rule);
  }

  /** Visits the rules from the last to the first, letting go of what each has saved once it is done. */
  unwind(visit?: (rule: GradientRule) => void): void {
    for (let rule = this.#rules.pop(); rule; rule = this.#rules.pop()) {
      try {
        visit?.(rule);
      } finally {
        for (const { storage } of rule.saved ?? []) storage.release();
      }
    }
  }
}

/** Nested calls of `grad` each have a tape, which is how second derivatives work. */
const tapes: Tape[] = [];

export function withTape<Result>(tape: Tape, fn: () => Result): Result {
  tapes.push(tape);
  try {
    return fn();
  } finally {
    tapes.pop();
  }
}

/** Whether some call of `grad` is running. */
export function isDifferentiating(): boolean {
  return tapes.length > 0;
}

/** Whether calls of `grad` are nested. A backward pass must then be made of ops that have gradients themselves. */
export function isDifferentiatingTwice(): boolean {
  return tapes.length > 1;
}

/** Whether a gradient is wanted for `value`. */
export function isTracked(value: Value): boolean {
  return tapes.some(({ tracked }) => tracked.has(value));
}

/** Every differentiable op calls this after it has run. */
export function recordGradient(rule: GradientRule): void {
  for (const tape of tapes) if (rule.inputs.some((input) => tape.tracked.has(input))) tape.push(rule);
}
