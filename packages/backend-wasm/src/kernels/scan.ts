import { type Bound, range, type ScanKernel, scalarTypeOf } from '@tensorloom/core/backend';
import { bestLaneLoop, endingWith, withOrder } from '../plan/nest.js';
import { boxOfRows, type Plan } from '../plan/plan.js';
import { walk } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import { foldOf } from './fold.js';
import { StripStates, stripOf } from './strip.js';

export function planScan(plan: Plan, kernel: Bound<ScanKernel>): void {
  const { shape, inputs, outputs } = kernel;
  const last = shape.length - 1;
  const lanes = bestLaneLoop(kernel, inputs, outputs);
  if (lanes === last) {
    plan.add({
      name: 'scan along',
      write: writeAlong,
      structure: null,
      nest: kernel,
      cycles: 4,
      box: boxOfRows(shape, 4),
    });
    return;
  }
  const nest = withOrder(kernel, endingWith(range(shape.length), lanes, last));
  const { strip, workspace } = stripOf(shape[lanes]);
  const box = boxOfRows(nest.shape, 1, 2).with(-2, strip);
  plan.add({ name: 'scan across', write: writeAcross, structure: null, nest, cycles: 1, box, workspace });
}

/** One element at a time. */
function writeAlong(task: Task): void {
  const { inputs, output, rank } = task;
  const fold = foldOf('sum', scalarTypeOf(output.dtype));
  task.overOuter(1, (row) => {
    const state = fold.start().map((part) => part.variable());
    task.over([rank - 1], row, (place) => {
      for (const [i, part] of fold.absorb(state, [{ value: inputs[0].load(place) }]).entries()) state[i].set(part);
      output.store(place, fold.result(state));
    });
  });
}

/** A strip of scans goes side by side, in the lanes. */
function writeAcross(task: Task): void {
  const { inputs, output, rank } = task;
  const fold = foldOf('sum', scalarTypeOf(output.dtype));
  const strip = task.span(rank - 2);
  task.overOuter(2, (outer) => {
    const states = new StripStates(task, fold, strip, outer);
    task.over([rank - 1], outer, (row) =>
      walk(strip, row, (place, lanes) =>
        output.store(place, fold.result(states.absorb(place, [{ value: inputs[0].load(place, lanes) }])), lanes),
      ),
    );
  });
}
