import { arange, concat, type Tensor, type Variable, where } from '@tensorloom/core';

/** The positions of one append. Each tensor is an int32 `[batch]`, or a scalar for a batch of one. */
export interface Span {
  /** How many positions the keys have, padding included. */
  readonly count: number;
  /** The lengths of the rows before it. */
  readonly start: Tensor;
  /** Their lengths after it, which count no padding. If it does not fit, they are `start`. */
  readonly end: Tensor;
}

/** A number for each row, shaped to broadcast against `[batch, heads, positions, dim]`. */
export function perRow(numbers: Tensor): Tensor {
  return numbers.reshape([-1, 1, 1, 1]);
}

/** 0, 1, 2 … along the axis of positions. */
export function alongPositions(count: number, { device }: Tensor): Tensor {
  return arange(0, count, 1, { dtype: 'int32', device }).reshape([1, 1, count, 1]);
}

/** The position of each key in a span. That of a single key is the start itself, with no kernel to compute it. */
export function positionsIn({ count, start }: Span): Tensor {
  return count === 1 ? perRow(start) : perRow(start).add(alongPositions(count, start));
}

/**
 * The layout of a cache that keeps position p in slot p mod `slots`. It has `maxRewind` slots more than its window, so that the
 * latest positions can be taken back. Call its methods in a scope.
 */
export class Ring {
  readonly slots: number;

  constructor(
    readonly window: number,
    readonly maxRewind: number,
  ) {
    this.slots = window + maxRewind;
  }

  /** Whether so many positions can be written before their queries attend, and then be taken back. */
  takesInPlace(count: number): boolean {
    return count <= this.maxRewind + 1;
  }

  /** Bool scalar: whether rows that were once `reach` long still have the keys that a query at `lengths` sees. */
  holdsWindowAt(lengths: Tensor, reach: Tensor): Tensor {
    const isWhole = reach.lessEqual(this.slots).logicalOr(reach.sub(lengths).lessEqual(this.maxRewind + 1));
    return inEveryRow(isWhole.logicalOr(lengths.equal(0)));
  }

  /** Where a span's keys go. Padding, and what does not fit, goes past the last slot, and is not written. */
  slotsOf(span: Span): Tensor {
    const positions = positionsIn(span);
    return where(positions.less(perRow(span.end)), positions.remainder(this.slots), this.slots);
  }

  /** Which slots are in each query's window. Those that were never written are for `keyLengths` to hide. */
  maskOf(span: Span): Tensor {
    const slots = alongPositions(this.slots, span.start).transpose();
    return positionsIn(span).add(this.slots).sub(slots).remainder(this.slots).less(this.window);
  }

  /**
   * For a span that would overwrite keys that its own queries need: indices into the ring followed by the span's keys. `ordered`
   * picks the last window and then the span, of which `keyLengths` are there, and `next` picks the ring after it.
   */
  reordering({ count, start, end }: Span): { ordered: Tensor; keyLengths: Tensor; next: Tensor } {
    const [first, last] = [perRow(start), perRow(end).sub(1)];
    const indexOf = (positions: Tensor) =>
      where(positions.less(first), positions.remainder(this.slots), positions.sub(first).add(this.slots));
    const held = start.minimum(this.window - 1);
    const places = alongPositions(this.window - 1 + count, start);
    const slots = alongPositions(this.slots, start);
    const latest = last.sub(last.add(this.slots).sub(slots).remainder(this.slots));
    return {
      ordered: indexOf(first.sub(perRow(held)).add(places)).minimum(this.slots + count - 1),
      keyLengths: held.add(count).reshape([-1]),
      next: where(latest.less(first), slots, indexOf(latest)),
    };
  }
}

/** Adds `part` to a ring by the indices of {@link Ring.reordering}, and gives the keys in their order. */
export function reorder(ring: Variable, part: Tensor, { ordered, next }: ReturnType<Ring['reordering']>): Tensor {
  const joined = concat([ring, part], 2);
  const pick = (indices: Tensor) => joined.takeAlongAxis(indices, 2, { outOfRange: 'ignore' });
  ring.assign(pick(next));
  return pick(ordered);
}

/** A single row needs no reduction, which would be a kernel of its own. */
export function inEveryRow(holds: Tensor): Tensor {
  return holds.ndim === 0 ? holds : holds.all();
}
