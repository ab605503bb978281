import type { Bound, ChoiceKernel } from '@tensorloom/core/backend';
import { repeat, when } from '../assembler/control.js';
import type { Int } from '../assembler/int.js';
import { type Floats, Ints, splat, Uints } from '../assembler/numbers.js';
import { LANES } from '../assembler/vector.js';
import { expWeight, log } from '../math/exponential.js';
import { scramble } from '../math/scramble.js';
import { type Plan, roundUp } from '../plan/plan.js';
import { FLOAT_BYTES } from '../task/elements.js';
import { indicesIn, type Lanes, type Place } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import { View } from '../task/view.js';
import { foldOf, RunningFold } from './fold.js';

// A nucleus needs no sort. The best bid is in it if the tokens that come before it weigh too little to fill it. If it is not,
// neither is any after it, and the best of those before it is tried. That takes about 1 - ln(topP) tries.

const [COPIES, TOKENS] = [1, 2];
/** The vectors in one turn of a loop. */
const BATCH = 4;

/** A value for each token. */
type Element = (place: Place, lanes: Lanes) => Floats;

export function planChoice(plan: Plan, nest: Bound<ChoiceKernel>): void {
  const { shape, scalarNames } = nest;
  const [isDrawn, hasTopP] = ['scale', 'topP'].map((name) => scalarNames.includes(name));
  const row = roundUp(shape[TOKENS], LANES) * FLOAT_BYTES;
  plan.add({
    name: 'choice',
    write: writeChoice,
    structure: { isDrawn, hasTopP },
    nest,
    cycles: 4,
    box: shape,
    sizes: { bids: 0, weights: row },
    workspace: (Number(isDrawn) + Number(hasTopP)) * row,
  });
}

function writeChoice(task: Task, { isDrawn, hasTopP }: { isDrawn: boolean; hasTopP: boolean }): void {
  const { logits } = task.operands;
  const winner = argMax(task, (...at) => logits.floats(...at)).variable();
  const top = logits.floats(task.origin.with(TOKENS, winner));
  const hasToken = top.isFinite().any();
  if (isDrawn) when(hasToken, () => draw(task, top, winner, hasTopP));
  for (const copy of [0, 1])
    task.output.store(task.origin.with(COPIES, copy), splat(hasToken.select(winner, copy - 1)));
}

function draw(task: Task, top: Floats, winner: Int, hasTopP: boolean): void {
  const { logits } = task.operands;
  const scale = task.floatScalar('scale');
  const score: Element = (...at) => {
    const logit = logits.floats(...at);
    return logit.sub(top).mul(scale);
  };
  const [first, second] = ['firstKey', 'secondKey'].map((key) => task.scalar(key, 'uint32').as(Uints));
  const gumbel: Element = (...at) => {
    const word = scramble(scramble(first.xor(indicesIn(TOKENS, ...at))).add(second));
    const bits = word.shiftRight(8).as(Ints).toFloats();
    return log(log(bits.atLeast(0.5).mul(2 ** -24)).neg()).neg();
  };
  const bid = stored(task, 'bids', (...at) => score(...at).add(gumbel(...at)));
  winner.set(argMax(task, bid));
  if (!hasTopP) return;

  const weight = stored(task, 'weights', (...at) => expWeight(score(...at)));
  const room = sum(task, weight).mul(task.floatScalar('topP'));
  repeat(() => {
    const [bar, tried] = [logits.floats(task.origin.with(TOKENS, winner)), splat(winner)];
    const ifBefore =
      (element: Element, otherwise: number): Element =>
      (place, lanes) => {
        const logit = logits.floats(place, lanes);
        const isEarlierTie = bar.equals(logit).and(indicesIn(TOKENS, place, lanes).isLess(tried));
        return element(place, lanes).when(bar.isLess(logit).or(isEarlierTie), otherwise);
      };
    const isOut = room.isAtMost(sum(task, ifBefore(weight, 0))).any();
    when(isOut, () => winner.set(argMax(task, ifBefore(bid, -Infinity))));
    return isOut;
  });
}

/** The same values from the workspace, so that they are computed once for all passes. */
function stored(task: Task, area: string, element: Element): Element {
  const row = new View('float32', ['none', 'none', 'next'], task.area(area), () => FLOAT_BYTES);
  row.fill(task.span(TOKENS), task.origin, 1, (...at) => element(...at).bits);
  return (...at) => row.floats(...at);
}

function fold(task: Task, reduction: 'sum' | 'argMax', element: Element) {
  const running = new RunningFold(foldOf(reduction, 'float32'), BATCH);
  running.absorb(task.span(TOKENS), task.origin, (place, lanes) => ({
    value: element(place, lanes),
    index: reduction === 'argMax' ? indicesIn(TOKENS, place, lanes) : undefined,
  }));
  return running.result();
}

function sum(task: Task, element: Element): Floats {
  return fold(task, 'sum', element) as Floats;
}

function argMax(task: Task, element: Element): Int {
  return fold(task, 'argMax', element).lane(0);
}
