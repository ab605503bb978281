import { executeNow } from '../../tensor/launch.js';
import { readsOf, type Step } from '../../tensor/step.js';
import { Storage } from '../../tensor/storage.js';
import { activeTrace } from '../../tensor/tracing.js';
import { removeDeadSteps } from '../compile/optimize/prune.js';

/** A way to get storage back that was let go. */
interface Recomputation {
  /** What must be kept for it. */
  readonly ingredients: readonly Storage[];
  /** Fills the storage again, which stays only if `claim` retains it. */
  restore(claim: () => void): void;
}

/** The steps that a function launched, so that some of them can run again. */
export class StepLog {
  readonly #trace = activeTrace();
  readonly #steps: Step[] = [];
  readonly #made = new Set<Storage>();
  /** What the steps read and did not make. It is held, as the function may free it or write into it before it ends. */
  readonly #given = new Set<Storage>();

  add(step: Step): void {
    // Core does some work of its own at once, even while `compile` traces.
    if (activeTrace() !== this.#trace) return;
    for (const storage of readsOf(step)) {
      if (!this.#made.has(storage) && !this.#given.has(storage)) this.#given.add(storage.retain());
    }
    for (const output of step.outputs) this.#made.add(output);
    this.#steps.push(step);
  }

  recomputationOf(wanted: readonly Storage[]): Recomputation {
    const trace = this.#trace;
    const steps = removeDeadSteps(this.#steps, new Set(wanted));
    const ingredients = [...new Set([...wanted, ...steps.flatMap(readsOf)])].filter((each) => !this.#made.has(each));
    const restore = (claim: () => void) => {
      if (!trace) return refill(steps, wanted, claim);
      // The backward pass of `vmap` or `scan` has a trace of its own.
      (activeTrace() ?? trace).recordAgain(steps);
      claim();
    };
    return { ingredients, restore };
  }

  close(): void {
    for (const storage of this.#given) storage.release();
    this.#given.clear();
  }
}

/** Gives those of `wanted` that were freed their contents back. Each value on the way is freed after its last use. */
function refill(steps: readonly Step[], wanted: readonly Storage[], claim: () => void): void {
  const isFreed = ({ references }: Storage) => references === 0;
  const missing = new Set(wanted.filter(isFreed));
  const pending: Step[] = [];
  for (const step of steps.toReversed()) {
    if (!step.outputs.some((output) => missing.has(output))) continue;
    for (const storage of readsOf(step)) if (isFreed(storage)) missing.add(storage);
    // An output that is still in use must not be written again.
    pending.push({ ...step, outputs: step.outputs.map((output) => (isFreed(output) ? output : Storage.like(output))) });
  }

  const touchedBy = (step: Step) => [...readsOf(step), ...step.outputs];
  const finish = () => {
    for (const storage of touchedBy(pending.pop() as Step)) storage.release();
  };
  for (const storage of pending.flatMap(touchedBy)) storage.retain();
  try {
    claim();
    for (; pending.length > 0; finish()) executeNow(pending[pending.length - 1]);
  } finally {
    while (pending.length > 0) finish();
  }
}
