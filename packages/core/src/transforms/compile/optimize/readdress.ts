import { type Addressing, denseLayout } from '../../../data/layout.js';
import type { Shape } from '../../../data/shape.js';
import type { LoopNest } from '../../../kernel/kernel.js';
import { withLoops } from '../../../kernel/loops.js';

// Fusing puts a map into another kernel's loops. Views need no other treatment, as they are nothing but strides.

/**
 * The producer over the loops of a consumer that reads its dense output through `read`. Strides can say that only if no
 * step of the consumer's loops carries from one of the producer's loops into the next. The producer's last `summedLoops` stay.
 */
export function seenThrough<Nest extends LoopNest>(
  producer: Nest,
  shape: Shape,
  read: Addressing,
  summedLoops = 0,
): Nest | undefined {
  const kept = producer.shape.length - summedLoops;
  const results = producer.shape.slice(0, kept);
  const { strides: placeValues } = denseLayout(results);
  const digitsOf = (address: number) =>
    placeValues.map((placeValue, axis) => Math.trunc(address / placeValue) % (axis > 0 ? results[axis] : Infinity));
  const start = digitsOf(read.offset);
  const moves = read.strides.map((stride, axis) => digitsOf(shape[axis] > 1 ? stride : 0));

  const staysInside = results.every((length, inner) => {
    const reaches = moves.map((move, axis) => move[inner] * (shape[axis] - 1));
    const lowest = reaches.reduce((total, reach) => total + Math.min(0, reach), start[inner]);
    const highest = reaches.reduce((total, reach) => total + Math.max(0, reach), start[inner]);
    return lowest >= 0 && highest < length;
  });
  if (!staysInside) return undefined;

  return withLoops(producer, [...shape, ...producer.shape.slice(kept)], ({ strides, offset }) => {
    const distance = (digits: number[]) => digits.reduce((total, digit, axis) => total + digit * strides[axis], 0);
    return { strides: [...moves.map(distance), ...strides.slice(kept)], offset: offset + distance(start) };
  });
}
