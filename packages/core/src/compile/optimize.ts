import type { Step } from '../tensor/step.js';
import type { Value } from '../tensor/storage.js';
import { fuseSteps, removeDeadSteps } from './fuse.js';
import type { Trace } from './trace.js';

/** Fewer steps that give the trace's results, and leave `finals` for its variables. */
export function optimize(
  trace: Trace,
  results: readonly Value[],
  finals: readonly Value[],
): { steps: readonly Step[]; results: readonly Value[] } {
  const survivors = new Set([...results, ...finals].map(({ storage }) => storage));
  return {
    steps: fuseSteps(removeDeadSteps(trace.steps, survivors), new Set([...survivors, ...trace.stored])),
    results,
  };
}
