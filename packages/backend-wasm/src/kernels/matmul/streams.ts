import { range } from '@tensorloom/core/backend';
import { loop, wholeSteps } from '../../assembler/control.js';
import { type Int, type IntLike, int } from '../../assembler/int.js';
import { Floats, floats } from '../../assembler/numbers.js';
import { LANES, transpose, VECTOR_BYTES } from '../../assembler/vector.js';
import { FLOAT_BYTES } from '../../task/frame.js';
import { type Place, padded, type Span, walkWarily } from '../../task/lanes.js';
import type { View } from '../../task/view.js';
import { pairwise } from '../fold.js';

// A matrix times a vector uses each element once, so packing would not pay. These read four rows at a time where they lie.

/** The steps in one turn of the inner loops. */
export const RUN = 2 * LANES;

/** The dot products of four rows, from `first` on, with the dense floats at `vector`. Rows past the span repeat its last. */
export function dotRows(matrix: View, place: Place, rows: Span, first: Int, along: Span, vector: Int): Floats {
  const last = int(rows.to).sub(1);
  const places = range(LANES).map((row) => place.with(rows.loop, first.add(row).atMost(last)));
  const sums = places.map(() => floats(0).variable());
  const factorsAt = (index: IntLike) => vector.add(int(index).mul(FLOAT_BYTES));

  const from = wholeSteps(along.from, along.to, RUN, (index) => {
    const [x0, x1] = range(2).map((half) => Floats.load(factorsAt(index), half * VECTOR_BYTES));
    for (const [row, sum] of sums.entries()) {
      const [w0, w1] = matrix.eightFloats(places[row].with(along.loop, index), along.loop);
      sum.set(sum.add(w0.mulAdd(x0, w1.mul(x1))));
    }
  });
  walkWarily({ ...along, from }, place, ({ [along.loop]: index }, lanes) => {
    const x = Floats.load(factorsAt(index));
    for (const [row, sum] of sums.entries()) {
      sum.set(sum.add(padded(matrix.floats(places[row].with(along.loop, index), lanes).mul(x), lanes, 0)));
    }
  });
  return pairwise(transpose(sums), (a, b) => a.add(b));
}

/** Adds each of the rows, times its weight, to the floats at `sums`, which have room for whole vectors. */
export function addRows(
  matrix: View,
  place: Place,
  rows: Span,
  weightOf: (row: Int) => Floats,
  along: Span,
  sums: Int,
): void {
  const add = (count: number) => (first: Int) => {
    const places = range(count).map((row) => place.with(rows.loop, first.add(row)));
    const weights = range(count).map((row) => weightOf(first.add(row)));
    const update = (index: IntLike, half: number, values: readonly Floats[]) => {
      const address = sums.add(int(index).sub(along.from).mul(FLOAT_BYTES));
      const before = Floats.load(address, half * VECTOR_BYTES);
      values.reduce((sum, value, row) => value.mulAdd(weights[row], sum), before).store(address, half * VECTOR_BYTES);
    };
    const from = wholeSteps(along.from, along.to, RUN, (index) => {
      const runs = places.map((row) => matrix.eightFloats(row.with(along.loop, index), along.loop));
      for (const half of range(2)) {
        const values = runs.map((run) => run[half]);
        update(index, half, values);
      }
    });
    walkWarily({ ...along, from }, place, ({ [along.loop]: index }, lanes) => {
      const values = places.map((row) => matrix.floats(row.with(along.loop, index), lanes));
      update(index, 0, values);
    });
  };
  loop(wholeSteps(rows.from, rows.to, LANES, add(LANES)), rows.to, 1, add(1));
}

/** Sets so many floats to zero, and the rest of their last vector. */
export function clear(start: Int, count: Int): void {
  loop(start, start.add(count.mul(FLOAT_BYTES)), VECTOR_BYTES, (address) => floats(0).store(address));
}
