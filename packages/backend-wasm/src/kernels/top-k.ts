import type { Bound, TopKKernel } from '@tensorloom/core/backend';
import { loop, repeat, when } from '../assembler/control.js';
import { Int, int } from '../assembler/int.js';
import { Ints } from '../assembler/numbers.js';
import { boxOfRows, type Plan } from '../plan/plan.js';
import { WORD_BYTES } from '../task/elements.js';
import { eachLane, walkWarily } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import { sortKeys } from './sort.js';

// Keeps the first k of a row so far in a sorted list. Few elements of a long row get in, and the rest are passed over in vectors.

/** In the worst order each element moves the whole list, so a sort is the safer way to find more than this. */
const MOST_LISTED = 128;
/** An entry of the list is a key and an index. */
const ENTRY_BYTES = 2 * WORD_BYTES;

export function suitsTopK({ shape }: TopKKernel): boolean {
  return shape[shape.length - 2] <= MOST_LISTED;
}

export function planTopK(plan: Plan, nest: Bound<TopKKernel>): void {
  const k = nest.shape[nest.shape.length - 2];
  const cycles = 4 / k;
  plan.add({
    name: 'topK',
    write: writeTopK,
    structure: nest.descending,
    nest,
    cycles,
    box: boxOfRows(nest.shape, cycles, 2),
    workspace: (k + 2) * ENTRY_BYTES,
  });
}

function writeTopK(task: Task, descending: boolean): void {
  const [places, span] = [task.span(task.rank - 2), task.span(task.rank - 1)];
  const k = places.to;
  // Entry 0 has the lowest key, which ends every search. The list follows, and then room for the one that drops out.
  const entry = (nth: Int) => task.workspace.add(nth.mul(ENTRY_BYTES));
  int(-(2 ** 31)).store(task.workspace);

  task.overOuter(2, (row) => {
    const count = int(0).variable();
    const insert = (key: Int, index: Int) => {
      const at = entry(count).variable();
      const goesBefore = () => key.isLess(Int.load(at));
      when(goesBefore(), () =>
        repeat(() => {
          for (const word of [0, WORD_BYTES]) Int.load(at, word).store(at, ENTRY_BYTES + word);
          at.set(at.sub(ENTRY_BYTES));
          return goesBefore();
        }),
      );
      key.store(at, ENTRY_BYTES);
      index.store(at, ENTRY_BYTES + WORD_BYTES);
      count.set(count.add(1).atMost(k));
    };
    walkWarily(span, row, (place, lanes) => {
      const keys = sortKeys(task.inputs[0].load(place, lanes), descending);
      const beatsLast = keys.isLess(Ints.loadSplat(entry(count))).any();
      when(count.isBelow(k).select(1, beatsLast), () =>
        eachLane(lanes, (lane) => insert(keys.lane(lane), int(place[span.loop]).add(lane))),
      );
    });
    loop(0, k, 1, (nth) =>
      task.output.store(row.with(places.loop, nth), Ints.loadSplat(entry(nth), ENTRY_BYTES + WORD_BYTES)),
    );
  });
}
