import type { AttentionKernel } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { Floats, floats } from '../../assembler/numbers.js';
import { expWeight } from '../../math/exponential.js';
import type { Bound } from '../../plan/nest.js';
import type { Plan } from '../../plan/plan.js';
import type { Task } from '../../task/task.js';
import { sourceOf } from '../matmul/panels.js';
import { loopsOf, type Options, optionsOf, Rules } from './rules.js';
import { type Meeting, type Quad, type SweepLoops, sweep, sweepStage } from './sweep.js';

function sweepLoops(rank: number): SweepLoops {
  const { queries, keys, dim, valueDim } = loopsOf(rank);
  return { owners: queries, visitors: keys, depths: [dim], columns: valueDim };
}

export function planForward(plan: Plan, kernel: Bound<AttentionKernel>): void {
  const stage = sweepStage(plan, kernel, sweepLoops(kernel.shape.length));
  plan.add({ ...stage, name: 'attention', write, structure: optionsOf(kernel) });
}

/** A query's notes: its largest score so far, and its total of exp(score - peak). */
const [PEAK, TOTAL] = [0, 1];

/** Until a query has seen a key its peak is -∞, and subtracting that would give NaN. */
export function shiftFor(peak: Floats): Floats {
  return peak.unless(peak.equals(-Infinity), 0);
}

/** A query that sees no key gives zeros. */
export function averageOf(sum: Floats, total: Floats): Floats {
  return sum.div(total).unless(total.equals(0), 0);
}

function write(task: Task, options: Options): void {
  const { keys, valueDim } = loopsOf(task.rank);
  const [q, k, v] = task.inputs;
  const notesOf = ({ noteAt }: Quad) => [PEAK, TOTAL].map((note) => Floats.load(noteAt(note)));

  const weigh = (rules: Rules, meeting: Meeting) => {
    const { lanes, update, noteAt, sumAt } = meeting;
    const [oldPeak, oldTotal] = notesOf(meeting);
    const peak = oldPeak.variable();
    update((place, [products]) => {
      const { scores } = rules.scoresOf(products, place, lanes);
      // This passes over NaN, which reaches the total all the same.
      peak.set(peak.atLeast(scores));
      return scores;
    });
    const shift = shiftFor(peak);
    const total = floats(0).variable();
    update((place, [scores]) => {
      const weights = expWeight(scores.sub(shift));
      total.set(total.add(weights));
      return rules.afterDropout(weights, place, lanes);
    });
    const decay = expWeight(oldPeak.sub(shift));
    peak.store(noteAt(PEAK));
    oldTotal.mulAdd(decay, total).store(noteAt(TOTAL));
    when(oldPeak.isLess(peak).any(), () =>
      loop(0, task.length(valueDim), 1, (column) => Floats.load(sumAt(column)).mul(decay).store(sumAt(column))),
    );
  };

  task.overOuter(4, (head) => {
    const rules = new Rules(task, options, head);
    sweep(task, head, {
      ...sweepLoops(task.rank),
      pairs: [[q, k]],
      summands: sourceOf(v, head, valueDim, keys),
      visitorsOf: (queries) => rules.keysSeenBy(queries),
      begin({ noteAt }) {
        floats(-Infinity).store(noteAt(PEAK));
        floats(0).store(noteAt(TOTAL));
      },
      weigh: (meeting) => weigh(rules, meeting),
      counts: (place, lanes) => rules.sees(place, lanes),
      finish(quad) {
        const notes = notesOf(quad);
        for (const [note, output] of task.outputs.slice(1).entries()) output.store(quad.place, notes[note], quad.lanes);
        return (sums) => averageOf(sums, notes[TOTAL]);
      },
    });
  });
}
