import { range } from '@tensorloom/core/backend';
import { loop, wholeSteps } from '../../assembler/control.js';
import { type Int, type IntLike, int } from '../../assembler/int.js';
import { Floats, floats } from '../../assembler/numbers.js';
import { LANES, type Mask, transpose, VECTOR_BYTES } from '../../assembler/vector.js';
import { floatAt } from '../../task/elements.js';
import { IN_PLACE, IndexAhead, type Locate, type Place, padded, type Span, walkWarily } from '../../task/lanes.js';
import type { View } from '../../task/view.js';
import { sumOf } from '../fold.js';

// A matrix times a vector uses each element once, so packing would not pay. These read four rows at a time where they lie,
// one from each quarter of the rows. That makes four long streams, which a processor prefetches far better than four
// neighbouring rows, whose streams keep starting anew.

/** The steps that are read at once. */
export const RUN = 2 * LANES;

/** Leaves the dot product of each row with the dense floats at `vector` in the floats at `dots`. */
export function dotRows(
  matrix: View,
  place: Place,
  rows: Span,
  along: Span,
  vector: Int,
  dots: Int,
  locate = IN_PLACE,
): void {
  inFourStreams(place, rows, dots, (places) => fourDots(matrix, places.map(locate), along, vector));
}

/** Leaves a result for each row in the floats at `results`. `ofFour` gives those of four rows as its lanes. */
export function inFourStreams(place: Place, rows: Span, results: Int, ofFour: (rows: Place[]) => Floats): void {
  const count = int(rows.to).sub(rows.from);
  const quarter = count.roundUp(LANES).div(LANES);
  loop(0, quarter, 1, (first) => {
    const indices = range(LANES).map((stream) => quarter.mul(stream).add(first).atMost(count.sub(1)));
    const places = indices.map((index) => place.with(rows.loop, index.add(rows.from)));
    const four = ofFour(places);
    for (const [lane, index] of indices.entries()) four.storePart(32, lane, floatAt(results, index));
  });
}

function fourDots(matrix: View, rows: readonly Place[], along: Span, vector: Int): Floats {
  const sums = rows.map(() => floats(0).variable());
  const from = wholeSteps(along.from, along.to, RUN, (index) => {
    const [x0, x1] = range(2).map((half) => Floats.load(floatAt(vector, index), half * VECTOR_BYTES));
    for (const [row, sum] of sums.entries()) {
      const [w0, w1] = matrix.eightFloats(rows[row].with(along.loop, index), along.loop);
      sum.set(sum.add(w0.mulAdd(x0, w1.mul(x1))));
    }
  });
  walkWarily({ ...along, from }, rows[0], ({ [along.loop]: index }, lanes) => {
    const x = Floats.load(floatAt(vector, index));
    for (const [row, sum] of sums.entries()) {
      sum.set(sum.add(padded(matrix.floats(rows[row].with(along.loop, index), lanes).mul(x), lanes, 0)));
    }
  });
  return sumOf(transpose(sums));
}

/**
 * Adds each of the rows, times its weight, to the floats at `sums`, which have room for whole vectors. A row that is not
 * `counted` adds nothing, even if it holds NaN.
 */
export function addRows(
  matrix: View,
  place: Place,
  rows: Span,
  weightOf: (row: Int) => Floats,
  along: Span,
  sums: Int,
  { counted, locate = IN_PLACE }: { counted?: (row: Int) => Mask; locate?: Locate } = {},
): void {
  const quarter = int(rows.to).sub(rows.from).div(LANES);
  const add = (count: number) => (first: Int) => {
    const indices = range(count).map((stream) => quarter.mul(stream).add(first));
    const places = indices.map((index) => locate(place.with(rows.loop, index)));
    const weights = indices.map(weightOf);
    const masks = counted && indices.map(counted);
    const update = (index: IntLike, ahead: number, loaded: readonly Floats[]) => {
      const values = masks ? loaded.map((value, row) => value.when(masks[row], 0)) : loaded;
      const address = floatAt(sums, int(index).sub(along.from));
      const before = Floats.load(address, ahead * VECTOR_BYTES);
      values.reduce((sum, value, row) => value.mulAdd(weights[row], sum), before).store(address, ahead * VECTOR_BYTES);
    };
    const from = wholeSteps(along.from, along.to, 2 * RUN, (index) => {
      for (const run of range(2)) {
        const start = new IndexAhead(index, run * RUN);
        const pairs = places.map((row) => matrix.eightFloats(row.with(along.loop, start), along.loop));
        for (const half of range(2)) {
          const values = pairs.map((pair) => pair[half]);
          update(index, 2 * run + half, values);
        }
      }
    });
    walkWarily({ ...along, from }, place, ({ [along.loop]: index }, lanes) => {
      const values = places.map((row) => matrix.floats(row.with(along.loop, index), lanes));
      update(index, 0, values);
    });
  };
  loop(rows.from, quarter.add(rows.from), 1, add(LANES));
  loop(quarter.mul(LANES).add(rows.from), rows.to, 1, add(1));
}
