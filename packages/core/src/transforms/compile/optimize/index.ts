import type { Step } from '../../../tensor/step.js';
import { type Value, viewOf } from '../../../tensor/storage.js';
import type { Trace } from '../trace.js';
import { absorbMaps } from './absorb.js';
import { bundleProducts } from './bundles.js';
import { fuseEpilogues } from './epilogues.js';
import { inlineMaps } from './inline.js';
import { fuseProductNorms } from './product-norms.js';
import { fuseProductReaders } from './product-readers.js';
import { mergeRepeatedSteps, removeDeadSteps } from './prune.js';
import { formsTaken } from './step-formulas.js';

/** Fewer steps that give the trace's results, and leave `finals` for its variables. Each pass takes linear time. */
export function optimize(
  trace: Trace,
  tracedResults: readonly Value[],
  finals: readonly Value[],
): { steps: readonly Step[]; results: readonly Value[] } {
  const live = removeDeadSteps(trace.steps, storagesOf([...tracedResults, ...finals]));
  const { steps: distinct, survivorOf } = mergeRepeatedSteps(live, storagesOf(finals));
  const results = tracedResults.map((result) => viewOf(survivorOf(result.storage), result));
  const demands = {
    stored: storagesOf([...results, ...finals]),
    rounded: new Set([...trace.rounded].map(survivorOf)),
  };

  let steps = inlineMaps(distinct, demands, 'once');
  // A kernel that had no room for another input may have some now: its inputs can turn out to share theirs.
  steps = inlineMaps(steps, demands, 'once');
  steps = fuseEpilogues(steps, demands);
  // Last, so that a formula is judged as a whole, and none is repeated that an epilogue gives for nothing.
  steps = inlineMaps(steps, demands, 'repeatedly');
  // An epilogue that has grown since its backend was asked may now be declined.
  steps = steps.flatMap((step) => (step.kernel.epilogue ? (formsTaken(step) as Step[]) : step));
  steps = fuseProductNorms(fuseProductReaders(steps, demands), demands);
  return { steps: bundleProducts(absorbMaps(steps, demands)), results };
}

function storagesOf(values: readonly Value[]) {
  return new Set(values.map(({ storage }) => storage));
}
