import { callSynchronously, checkFunction } from '../../data/arguments.js';
import { TraceError } from '../../data/errors.js';
import { withStepListener } from '../../tensor/launch.js';
import { scope } from '../../tensor/scope.js';
import { activeTapes, heldBy, type Tape } from '../../tensor/tape.js';
import { freshHandles, type Tensor } from '../../tensor/tensor.js';
import { StepLog } from './step-log.js';

/**
 * Makes a function that gives what `fn` does, but under `grad` keeps only what `fn` started from: its intermediates
 * are computed again when the backward pass reaches them. That repeats its kernels, not the call, so it sees the same
 * random numbers and the same values of variables, and no write or `check` happens twice.
 */
export function checkpoint<Args extends unknown[] = Tensor[], Result = unknown>(
  fn: (...args: Args) => Result,
): (...args: Args) => Result {
  checkFunction('checkpoint', fn);
  return (...args) => {
    const call = () => scope(() => freshHandles(callSynchronously('checkpoint', TraceError, () => fn(...args))));
    const starts = new Map(activeTapes().map((tape) => [tape, tape.entries.length]));
    if (starts.size === 0) return call();
    const log = new StepLog();
    try {
      const result = withStepListener((step) => log.add(step), call);
      for (const [tape, start] of starts) forget(tape, start, log);
      return result;
    } finally {
      log.close();
    }
  };
}

/** Lets go of what the entries from `start` on have saved, and holds the ingredients of a recomputation for it instead. */
function forget(tape: Tape, start: number, log: StepLog): void {
  const saved = tape.entries.slice(start).flatMap(heldBy);
  if (saved.length === 0) return;
  const { ingredients, restore } = log.recomputationOf(saved);
  const entries = tape.entries.splice(start);
  tape.hold({
    entries,
    ingredients,
    restore: (unwinding) =>
      restore(() => {
        for (const entry of entries) unwinding.hold(entry);
      }),
  });
  for (const storage of saved) storage.release();
}
