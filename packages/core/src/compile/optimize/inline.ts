import { distinctShape } from '../../data/layout.js';
import { sizeOf } from '../../data/shape.js';
import type { ExpressionNode } from '../../kernel/expression.js';
import type { MapKernel } from '../../kernel/kernel.js';
import { simplify } from '../../kernel/loops.js';
import { readsOf, type Step } from '../../tensor/step.js';
import type { Storage } from '../../tensor/storage.js';
import { Draft, type Inlining, type Producer } from './draft.js';
import { factorCountOf, hasFormulas } from './formulas.js';
import { type Demands, isWholeMap, postponementTest } from './rules.js';

/** How often fusion may compute an element: once, or also again where that is cheaper than storing it. */
type Policy = 'once' | 'repeatedly';

/** The most operations that are repeated for one value, and in one kernel. */
const MAX_REPEATED_COST = { value: 4, kernel: 12 };

// biome-ignore format: a list of words
const CHEAP_OPS: ReadonlySet<ExpressionNode['op']> = new Set([
  'neg', 'abs', 'add', 'sub', 'mul', 'div', 'sqrt', 'floor', 'round', 'minimum', 'maximum',
  'and', 'or', 'xor', 'shiftLeft', 'shiftRight', 'equal', 'less', 'lessEqual', 'isNan', 'where', 'cast',
] as const);

/**
 * Moves element-wise steps into the expressions that read them. It goes from the last step to the first, so that all
 * readers of a value have settled when its turn comes, and the two sides of a diamond are one reader by then.
 */
export function inlineMaps(steps: readonly Step[], demands: Demands, policy: Policy): Step[] {
  const canPostpone = postponementTest(steps);
  /** Also what a kernel reads other than through an expression. */
  const stored = new Set(demands.stored);
  const rounded = new Set(demands.rounded);
  const readers = new Map<Storage, Set<Draft>>();
  const addReader = (draft: Draft, storages: readonly Storage[]) => {
    for (const storage of storages) readers.set(storage, (readers.get(storage) ?? new Set()).add(draft));
  };

  const remaining: (Draft | Step)[] = [];
  for (let place = steps.length - 1; place >= 0; place--) {
    const step = steps[place];
    const drafts = [...(readers.get(step.outputs[0]) ?? [])];
    const canMove =
      isWholeMap(step) &&
      !stored.has(step.outputs[0]) &&
      drafts.every((draft) => canPostpone(step, place, draft.place));
    if (canMove && inline({ ...step, kernel: simplify(step.kernel as MapKernel) }, drafts, policy)) {
      // One kernel may round it as it stores it, and another compare with that, as in `y.equal(y.max())`.
      if (drafts.length > 1 && step.outputs[0].dtype === 'float16') rounded.add(step.outputs[0]);
      for (const draft of drafts) addReader(draft, step.inputs);
    } else if (hasFormulas(step)) {
      const draft = new Draft(step, place);
      addReader(draft, step.inputs);
      for (const factor of step.inputs.slice(0, factorCountOf(step))) stored.add(factor);
      if (step.base) stored.add(step.base);
      remaining.push(draft);
    } else {
      for (const storage of readsOf(step)) stored.add(storage);
      remaining.push(step);
    }
  }
  return remaining.reverse().map((item) => (item instanceof Draft ? item.finish({ stored, rounded }) : item));
}

/** Has all of the drafts compute the producer, or none: while one of them loads it, it is there for all. */
function inline(producer: Producer, drafts: readonly Draft[], policy: Policy): boolean {
  const inlinings: Inlining[] = [];
  for (const draft of drafts) {
    const inlining = draft.propose(producer);
    if (!inlining) return false;
    inlinings.push(inlining);
  }
  const evaluations = inlinings.reduce((total, inlining) => total + inlining.evaluations, 0);
  if (evaluations > producer.outputs[0].length) {
    const cost = costOf(producer.kernel);
    const sites = inlinings.reduce((total, inlining) => total + inlining.sites, 0);
    const isCheap =
      cost <= MAX_REPEATED_COST.value &&
      drafts.every(({ repeatedCost }) => repeatedCost + cost <= MAX_REPEATED_COST.kernel);
    if (policy === 'once' || !isCheap || addsTraffic(producer.kernel, sites)) return false;
    for (const draft of drafts) draft.repeatedCost += cost;
  }
  for (const inlining of inlinings) inlining.commit();
  return true;
}

function costOf({ body }: MapKernel): number {
  const operations = body.filter((node) => 'args' in node);
  return operations.every(({ op }) => CHEAP_OPS.has(op)) ? operations.length : Infinity;
}

/** Whether reading the map's inputs at every site moves more than storing its result and reading that. */
function addsTraffic({ shape, inputs }: MapKernel, sites: number): boolean {
  let passes = 0;
  for (const input of inputs) passes += sizeOf(distinctShape({ ...input, shape })) / sizeOf(shape);
  return passes * sites > passes + 1 + sites;
}
