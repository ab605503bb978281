import { assertNoOtherCopyRecords } from '../data/copies.js';
import { execute, readsOf, type Step } from './step.js';
import { activeTrace } from './tracing.js';
import { verdictOf } from './verdict.js';

const listeners: ((step: Step) => void)[] = [];

/** The one door from ops to devices: runs a step now, or records it if a function is being traced. */
export function launch(step: Step): void {
  assertNoOtherCopyRecords();
  for (const listener of listeners) listener(step);
  const trace = activeTrace();
  if (trace) trace.record(step);
  else executeNow(step);
}

/** Runs a step, in place if it has a base that only the caller holds. */
export function executeNow(step: Step): void {
  const { device } = step.outputs[0];
  const prepared = device.prepare(step.kernel);
  device.backend.makeRoom?.();
  const verdict = verdictOf(readsOf(step));
  if (verdict) for (const output of step.outputs) output.verdict = verdict;
  execute(step, prepared, step.base?.references === 1);
}

/** Calls `fn`, and shows `listener` each step that it is about to launch. */
export function withStepListener<Result>(listener: (step: Step) => void, fn: () => Result): Result {
  listeners.push(listener);
  try {
    return fn();
  } finally {
    listeners.pop();
  }
}
