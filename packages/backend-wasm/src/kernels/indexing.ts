import {
  bytesPerElement,
  type GatherKernel,
  isFloat,
  range,
  type ScatterKernel,
  sizeOf,
} from '@tensorloom/core/backend';
import { when } from '../assembler/control.js';
import type { Int } from '../assembler/int.js';
import { Doubles, Floats, floats, Ints, narrow, splat, Uints } from '../assembler/numbers.js';
import { LANES, VECTOR_BYTES } from '../assembler/vector.js';
import { applyOp } from '../math/scalar-ops.js';
import { type Bound, type BoundOperand, bestLaneLoop, endingWith, withOrder } from '../plan/nest.js';
import { boxOf, boxOfRows, type Plan } from '../plan/plan.js';
import { encode, loadEach, storeLane } from '../task/elements.js';
import { eachLane, type Lanes, type Place, walk } from '../task/lanes.js';
import type { Task } from '../task/task.js';
import type { View } from '../task/view.js';
import { LEAST_RUN } from './map.js';

type Indexing = Bound<GatherKernel | ScatterKernel>;

function sizesOf({ indexed }: Indexing, table: BoundOperand) {
  return { length: indexed.length, stride: indexed.stride * bytesPerElement(table.dtype) };
}

/** The lanes' indices, counted from the front, and how many bytes each leads into the table. One out of range leads nowhere. */
function picksAt(task: Task, place: Place, lanes?: Lanes) {
  const given = task.inputs[1].load(place, lanes).as(Ints);
  const length = splat(task.size('length'));
  const index = given.add(length.when(given.isLess(0), 0));
  const isValid = index.as(Uints).isLess(length);
  return { index, isValid, distance: index.mul(splat(task.size('stride'))).when(isValid, 0) };
}

/** A gather, or a scatter that hits no element twice. */
export function planMove(plan: Plan, kernel: Indexing): void {
  const { kind, inputs, outputs, shape } = kernel;
  const nest = withOrder(kernel, endingWith(range(shape.length), bestLaneLoop(kernel, inputs, outputs)));
  const cycles = 1.5;
  plan.add({
    name: kind,
    write: kind === 'gather' ? writeGather : writeReplace,
    structure: null,
    nest,
    cycles,
    box: boxOf(nest.shape, cycles, [...range(shape.length - 1).fill(1), LEAST_RUN]),
    sizes: sizesOf(kernel, kind === 'gather' ? inputs[0] : outputs[0]),
  });
}

function writeGather(task: Task): void {
  const { output, inputs, rank } = task;
  const [table, indices] = inputs;
  const missing = isFloat(output.dtype) ? encode(floats(Number.NaN), output.dtype) : 0;
  task.overOuter(1, (row) => {
    const shared = indices.steps[rank - 1] === 'none' ? picksAt(task, row) : undefined;
    walk(task.span(rank - 1), row, (place, lanes) => {
      const { distance, isValid } = shared ?? picksAt(task, place, lanes);
      const picked = (address: Int, lane: number) => address.add(distance.lane(lane));
      const bits = shared
        ? table.movedBy(distance.lane(0)).loadBits(place, lanes)
        : loadEach(table.dtype, table.laneAddresses(place, lanes).map(picked));
      output.storeBits(place, bits.when(isValid, missing), lanes);
    });
  });
}

function writeReplace(task: Task): void {
  const { output, inputs, rank } = task;
  const [updates, indices] = inputs;
  task.overOuter(1, (row) => {
    const shared = indices.steps[rank - 1] === 'none' ? picksAt(task, row) : undefined;
    walk(task.span(rank - 1), row, (place, lanes) => {
      const { distance, isValid } = shared ?? picksAt(task, place, lanes);
      const bits = updates.loadBits(place, lanes);
      if (shared) when(isValid.lane(0), () => output.movedBy(distance.lane(0)).storeBits(place, bits, lanes));
      else {
        const addresses = output.laneAddresses(place, lanes);
        eachLane(lanes, (lane) =>
          when(isValid.lane(lane), () => storeLane(output.dtype, addresses[lane].add(distance.lane(lane)), bits, lane)),
        );
      }
    });
  });
}

interface ScatterAdd {
  /** How many of the last loops may hit an element again. No task shares those. */
  readonly colliding: number;
  /** Whether the loop before them has one index for all its steps, so that they can go in lanes. */
  readonly hasLanes: boolean;
  /** Whether the sums are carried in float64, in the workspace. */
  readonly isWide: boolean;
}

/** So many roundings in a row are no worse than those of a pairwise sum's leaves and tree. */
const MOST_NARROW_HITS = 16;
const DOUBLE_BYTES = 8;

export function planScatterAdd(plan: Plan, kernel: Bound<ScatterKernel>): void {
  const { shape, inputs, outputs, indexed } = kernel;
  const loops = range(shape.length);
  const colliding = loops.filter((loop) => outputs[0].strides[loop] === 0);
  const apart = loops.filter((loop) => !colliding.includes(loop));
  const hasLanes = apart.length > 0 && inputs[1].strides[apart[apart.length - 1]] === 0;
  const isWide = isFloat(outputs[0].dtype) && sizeOf(colliding.map((loop) => shape[loop])) > MOST_NARROW_HITS;
  const nest = withOrder(kernel, [...apart, ...colliding]);
  const cycles = 8;
  const box = boxOfRows(nest.shape, cycles, colliding.length);
  plan.add({
    name: 'scatter add',
    write: writeScatterAdd,
    structure: { colliding: colliding.length, hasLanes, isWide },
    nest,
    cycles,
    box: hasLanes ? box.with(apart.length - 1, Math.max(LEAST_RUN, box[apart.length - 1])) : box,
    sizes: sizesOf(kernel, outputs[0]),
    workspace: isWide ? indexed.length * (hasLanes ? LANES : 1) * DOUBLE_BYTES + VECTOR_BYTES : 0,
  });
}

function writeScatterAdd(task: Task, { colliding, hasLanes, isWide }: ScatterAdd): void {
  const [updates] = task.inputs;
  const addTo = (column: Place, lanes?: Lanes) => {
    const forEachHit = (body: (place: Place, target: View, wide: Int) => void) =>
      task.over(range(task.rank).slice(task.rank - colliding), column, (place) => {
        const { index, isValid, distance } = picksAt(task, place);
        const wide = task.workspace.add(index.lane(0).mul((lanes ? LANES : 1) * DOUBLE_BYTES));
        when(isValid.lane(0), () => body(place, task.output.movedBy(distance.lane(0)), wide));
      });
    if (!isWide) {
      forEachHit((place, target) => {
        const summands = [target, updates].map((view) => view.load(place, lanes));
        target.store(place, applyOp('add', summands[0] instanceof Floats ? 'float32' : 'int32', summands), lanes);
      });
      return;
    }
    const fetch = (wide: Int) => range(2).map((half) => Doubles.load(wide, lanes ? half * VECTOR_BYTES : 0));
    const keep = (wide: Int, halves: readonly Doubles[]) => {
      if (lanes) for (const [index, half] of halves.entries()) half.store(wide, index * VECTOR_BYTES);
      else halves[0].storePart(64, 0, wide);
    };
    // Three passes over the hits touch only the rows that are hit, however long the table is.
    forEachHit((place, target, wide) => keep(wide, target.floats(place, lanes).widen()));
    forEachHit((place, _, wide) => {
      const added = updates.floats(place, lanes).widen();
      keep(
        wide,
        fetch(wide).map((sum, half) => sum.add(added[half])),
      );
    });
    forEachHit((place, target, wide) => target.store(place, narrow(fetch(wide)), lanes));
  };
  if (hasLanes) task.overOuter(colliding + 1, (row) => walk(task.span(task.rank - colliding - 1), row, addTo));
  else task.overOuter(colliding, addTo);
}
