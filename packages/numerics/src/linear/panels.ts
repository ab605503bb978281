import { scope, stopGradient, type Tensor } from '@tensorloom/core';
import { compileQuietly, withoutGrad } from '@tensorloom/core/toolkit';
import { extended } from '../operation.js';

// The algorithms split a matrix into panels, treat a panel a column at a time, and do the rest by products. The loop over a panel's
// columns is compiled, as its many small ops fuse well. The work around it is not, since tracing all of it would take seconds.

export const PANEL = 64;
const KEPT_PLANS = 64;

/** Where to split more columns than a panel has: near the middle, after whole panels. */
export function splitOf(columns: number): number {
  return Math.ceil(columns / 2 / PANEL) * PANEL;
}

/** Compiles an inner loop, which is not differentiable. It must take all its tensors as arguments, so that its plans hold none. */
export function planned<Args extends unknown[], Result>(fn: (...args: Args) => Result): (...args: Args) => Result {
  const compiled = compileQuietly(fn, KEPT_PLANS);
  return (...args) => withoutGrad(() => compiled(...args));
}

/** With rows of zeros below it. Filled up to one height, all the panels of a matrix share a plan. */
export function filledTo(height: number, a: Tensor): Tensor {
  return extended(a, a.ndim - 2, height);
}

/** Applies `step` so many times, and frees each state once the next one exists. */
export function iterate(count: number, first: Tensor, step: (state: Tensor, k: number) => Tensor): Tensor {
  let state = stopGradient(first);
  for (let k = 0; k < count; k++) {
    const before = state;
    state = scope(() => step(before, k));
    before.dispose();
  }
  return state;
}
