import {
  type AttentionKernel,
  type AttentionRules,
  attentionAxes,
  type Bound,
  byName,
  byPagedLoop,
  overWholePool,
  type PagedAttentionKernel,
  pageStepOf,
  withLoops,
} from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { Int, type IntLike, int } from '../../assembler/int.js';
import type { Plan } from '../../plan/plan.js';
import type { Locate, Place } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { attendOne, decodeStage } from './decode.js';
import { attendMany, forwardStage } from './forward.js';
import { Rules } from './rules.js';

// Paged attention by the two plain kernels, over the loops `[sequences, kvHeads, group, tokens, keys, dim, valueDim]`. The keys count
// through a sequence, and each is looked up in the table when its row is read. Sequences with one token are decoded.

const SEQUENCES = 0;
const { queries: TOKENS, keys: KEYS } = attentionAxes(7);

/** A vector must not hold elements of several keys, which may lie in different pages. */
export function suitsPaged(kernel: PagedAttentionKernel): boolean {
  const [k, v] = kernel.inputs.slice(1, 3).map(({ strides }) => byPagedLoop(strides));
  return pageStepOf(kernel) !== undefined && k.dim === 1 && v.valueDim === 1 && v.slots !== 1 && v.pages !== 1;
}

export function planPaged(plan: Plan, kernel: Bound<PagedAttentionKernel>): void {
  const { sequences, pages, tokens, slots } = byPagedLoop(kernel.shape);
  const pageStep = pageStepOf(kernel) as number;
  const paging = { sequences, tokens, pageStep, lastPage: pages - 1, pageBits: Math.log2(slots), lastSlot: slots - 1 };
  const nest = nestOf(kernel, pageStep);

  const singles = decodeStage({ ...nest, shape: nest.shape.with(TOKENS, 1) });
  plan.add({ ...singles, name: 'paged singles', write: writeSingles, sizes: { ...singles.sizes, ...paging } });
  if (!byName(kernel.inputs).queryStarts) return;
  const prompts = forwardStage(plan, { ...nest, shape: nest.shape.with(SEQUENCES, 1) });
  plan.add({ ...prompts, name: 'paged prompts', write: writePrompts, sizes: { ...prompts.sizes, ...paging } });
}

/** The table has its entries along the loop over keys. */
function nestOf(kernel: Bound<PagedAttentionKernel>, pageStep: number): Bound<AttentionKernel> {
  const { sequences, entries, slots } = byPagedLoop(kernel.shape);
  const pool = overWholePool(kernel, pageStep);
  const shape = [sequences, ...pool.shape].with(KEYS, entries * slots);
  const nest = withLoops(pool, shape, ({ strides }) => ({ strides: [0, ...strides] }));
  const lists = kernel.inputs.slice(3).map((list) => {
    const by = byPagedLoop(list.strides);
    const strides = shape.map(() => 0);
    return { ...list, strides: strides.with(SEQUENCES, by.sequences).with(KEYS, by.entries) };
  });
  return { ...nest, inputs: [...nest.inputs, ...lists] };
}

function writeSingles(task: Task, options: AttentionRules): void {
  task.overOuter(3, (place) => {
    const { start, end, keyCount } = sequenceAt(task, place);
    when(end.equals(start.add(1)), () => {
      const rules = new Rules(task, options, { keyCount, lead: keyCount.sub(end) });
      attendOne(task, place.with(TOKENS, start), rules, lookUp(task));
    });
  });
}

/** A task has a span of the tokens, and serves each sequence's share of that in turn. */
function writePrompts(task: Task, options: AttentionRules): void {
  const [span, sequences] = [task.span(TOKENS), task.size('sequences')];
  task.overOuter(4, (head) => {
    const done = int(0).variable();
    // The first turn is for the tokens before all sequences, and the last for those after. They have no keys, and so give zeros.
    loop(0, sequences.add(2), 1, (turn) => {
      const place = head.with(SEQUENCES, turn.sub(1).clamp(0, sequences.sub(1)));
      const sequence = sequenceAt(task, place);
      const isOwned = turn.sub(1).isBelow(sequences);
      const end = isOwned.select(sequence.end, turn.select(task.size('tokens'), sequence.start));
      const keyCount = isOwned.select(sequence.keyCount, 0);
      const [from, to] = [done, end].map((token) => token.clamp(span.from, span.to));
      const isSingle = isOwned.and(end.equals(done.add(1)));
      when(from.isBelow(to).and(isSingle.isZero()), () => {
        const rules = new Rules(task, options, { keyCount, lead: keyCount.sub(end) });
        attendMany(task, place, rules, { from, to }, lookUp(task));
      });
      done.set(end);
    });
  });
}

function sequenceAt(task: Task, place: Place): Record<'start' | 'end' | 'keyCount', Int> {
  const read = (name: string, most: IntLike) => Int.load(task.operands[name].address(place)).clamp(0, most);
  const keyCount = read('keyLengths', task.length(KEYS));
  if (!task.operands.queryStarts) return { start: int(place[SEQUENCES]), end: int(place[SEQUENCES]).add(1), keyCount };
  return { start: read('queryStarts', task.size('tokens')), end: read('queryEnds', task.size('tokens')), keyCount };
}

function lookUp(task: Task): Locate {
  return (place) => {
    const key = int(place[KEYS]);
    const entry = task.operands.pageTable.address(place.with(KEYS, key.shift('shr_u', task.size('pageBits'))));
    const page = Int.load(entry).clamp(0, task.size('lastPage'));
    return place.with(KEYS, page.mul(task.size('pageStep')).add(key.and(task.size('lastSlot'))));
  };
}
