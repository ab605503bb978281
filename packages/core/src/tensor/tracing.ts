import { recordingAlone } from '../data/copies.js';
import { TraceError } from '../data/errors.js';
import type { Trace } from '../transforms/compile/trace.js';
import type { Scalar } from './step.js';

// The hook through which `compile` sees launches and variables. Nothing below the transforms makes a trace.

let active: Trace | undefined;

export function activeTrace(): Trace | undefined {
  return active;
}

/** Runs `fn` with ops recorded on `trace`, or run at once if there is none. */
export function withTrace<Result>(trace: Trace | undefined, fn: () => Result): Result {
  const outer = active;
  active = trace;
  try {
    return trace ? recordingAlone(fn) : fn();
  } finally {
    active = outer;
  }
}

/** Throws if `compile` is tracing, when tensors have no values yet. */
export function assertNotTracing(action: string): void {
  if (active) throw new TraceError(`Cannot ${action} inside a compiled function. Do it before or after the call.`);
}

/** A scalar that is drawn now, or at each call if `compile` is tracing. */
export function freshScalar(draw: () => number): Scalar {
  if (!active) return draw();
  const scalar = { value: 0, draw };
  active.freshScalars.push(scalar);
  return scalar;
}
