import { retraceOn, type Tensor, type Variable, variable } from '@tensorloom/core';
import { isFloat, markRevertible } from '@tensorloom/core/toolkit';

// Whether a variable is trained is kept by variable, not by module, because modules can share one.

const roles = new WeakMap<Variable, 'buffer' | 'fixed'>();
const frozen = new WeakSet<Variable>();

/**
 * A variable that its module saves and loads, but that is never trained: a running mean, a table, a mask. What the
 * work of a skipped step wrote into it is taken back.
 */
export function buffer(initial: Tensor): Variable {
  const made = variable(initial);
  roles.set(made, 'buffer');
  markRevertible(made);
  return made;
}

/** A buffer that counts among the parameters too, since saved optimizers have a place for it in their counts of steps. */
export function fixedParameter(initial: Tensor): Variable {
  const made = variable(initial);
  roles.set(made, 'fixed');
  return made;
}

export function isParameter(state: Variable): boolean {
  return isFloat(state.dtype) && roles.get(state) !== 'buffer';
}

export function isBuffer(state: Variable): boolean {
  return !isFloat(state.dtype) || roles.has(state);
}

/** A compiled function that asks is traced again when the answer changes. */
export function isTrainable(state: Variable): boolean {
  return !isBuffer(state) && !retraceOn(() => frozen.has(state));
}

export function setFrozen(parameter: Variable, isFrozen: boolean): void {
  if (isFrozen) frozen.add(parameter);
  else frozen.delete(parameter);
}
