import { type Expression, type ReduceKernel, type Reduction, range } from '@tensorloom/core/backend';
import { loop, wholeSteps } from '../assembler/control.js';
import { type Int, int } from '../assembler/int.js';
import { Ints } from '../assembler/numbers.js';
import { LANES, VECTOR_BYTES, type Vector } from '../assembler/vector.js';
import { batchFor, evaluate } from '../task/expression.js';
import { type Lanes, type Place, walk, walkWarily } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import { foldOf, type Item, MOST_STATE, RunningFold } from './fold.js';

/** An arg-reduction's last position counts the steps of the reduced loops. */
export type ReduceStructure = Pick<ReduceKernel, 'reduction' | 'reducedAxes' | 'prologue' | 'epilogue'>;

export const STATE_BYTES_PER_RESULT = (MOST_STATE * VECTOR_BYTES) / LANES;

export function givesIndex(reduction: Reduction): boolean {
  return reduction === 'argMax' || reduction === 'argMin';
}

/** The lanes run along the last reduced loop, and are folded into one for each result. */
export function writeAlong(task: Task, structure: ReduceStructure): void {
  const { fold, batch, itemAt, outerReduced } = partsOf(task, structure);
  task.overOuter(structure.reducedAxes, (result) => {
    const running = new RunningFold(fold, batch);
    task.over(outerReduced, result, (row) => running.absorb(task.span(task.rank - 1), row, itemAt));
    task.output.store(result, evaluate(structure.epilogue, task, result, undefined, running.result()));
  });
}

/** The lanes run along the last kept loop. A strip of results waits in the workspace, so that rows are read in order. */
export function writeAcross(task: Task, structure: ReduceStructure): void {
  const { fold, batch, itemAt, outerReduced } = partsOf(task, structure);
  const strip = task.span(task.rank - structure.reducedAxes - 1);
  const rows = task.span(task.rank - 1);
  const homeOf = (place: Place) =>
    task.workspace.add(int(place[strip.loop]).sub(strip.from).mul(STATE_BYTES_PER_RESULT));
  const fetch = (place: Place) => fold.start().map((_, i) => Ints.load(homeOf(place), i * VECTOR_BYTES));
  const keep = (place: Place, state: readonly Vector[]) => {
    for (const [i, part] of state.entries()) part.store(homeOf(place), i * VECTOR_BYTES);
  };

  task.overOuter(structure.reducedAxes + 1, (results) => {
    walkWarily(strip, results, (place) => keep(place, fold.start()));
    task.over(outerReduced, results, (block) => {
      const absorb = (count: number) => (first: Int) =>
        walk(strip, block, (place, lanes) => {
          const items = range(count).map((i) => itemAt(place.with(rows.loop, first.add(i)), lanes));
          keep(place, fold.absorb(fetch(place), items));
        });
      loop(batch > 1 ? wholeSteps(0, rows.to, batch, absorb(batch)) : 0, rows.to, 1, absorb(1));
    });
    walk(strip, results, (place, lanes) =>
      task.output.store(place, evaluate(structure.epilogue, task, place, lanes, fold.result(fetch(place))), lanes),
    );
  });
}

function partsOf(task: Task, { reduction, reducedAxes, prologue }: ReduceStructure) {
  const counter = givesIndex(reduction) ? task.positions.at(-1) : undefined;
  return {
    fold: foldOf(reduction, typeOf(prologue)),
    batch: batchFor(prologue),
    itemAt: (place: Place, lanes: Lanes): Item => ({
      value: evaluate(prologue, task, place, lanes),
      index: counter?.counters(place, lanes),
    }),
    outerReduced: range(task.rank - 1).slice(task.rank - reducedAxes),
  };
}

export function typeOf(expression: Expression) {
  return expression[expression.length - 1].type;
}
