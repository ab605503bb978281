import { type Expression, type ReduceKernel, type Reduction, range } from '@tensorloom/core/backend';
import { loop, wholeSteps } from '../assembler/control.js';
import type { Int } from '../assembler/int.js';
import { batchFor, evaluate } from '../task/expression.js';
import { type Lanes, type Place, walk } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import { foldOf, type Item, RunningFold } from './fold.js';
import { StripStates } from './strip.js';

/** An arg-reduction's last position counts the steps of the reduced loops. */
export type ReduceStructure = Pick<ReduceKernel, 'reduction' | 'reducedAxes' | 'prologue' | 'epilogue'>;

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

/** The lanes run along the last kept loop. */
export function writeAcross(task: Task, structure: ReduceStructure): void {
  const { fold, batch, itemAt, outerReduced } = partsOf(task, structure);
  const strip = task.span(task.rank - structure.reducedAxes - 1);
  const rows = task.span(task.rank - 1);

  task.overOuter(structure.reducedAxes + 1, (results) => {
    const states = new StripStates(task, fold, strip, results);
    task.over(outerReduced, results, (block) => {
      const absorb = (count: number) => (first: Int) =>
        walk(strip, block, (place, lanes) => {
          const items = range(count).map((i) => itemAt(place.with(rows.loop, first.add(i)), lanes));
          states.absorb(place, items);
        });
      loop(batch > 1 ? wholeSteps(0, rows.to, batch, absorb(batch)) : 0, rows.to, 1, absorb(1));
    });
    walk(strip, results, (place, lanes) =>
      task.output.store(place, evaluate(structure.epilogue, task, place, lanes, fold.result(states.at(place))), lanes),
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
