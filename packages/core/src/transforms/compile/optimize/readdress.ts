import { type Addressing, denseLayout } from '../../../data/layout.js';
import type { Shape } from '../../../data/shape.js';
import type { MapKernel } from '../../../kernel/kernel.js';
import { withLoops } from '../../../kernel/loops.js';

// Fusing puts a map into another kernel's loops. Views need no other treatment, as they are nothing but strides.

/**
 * The producer over the loops of a consumer that reads its dense output through `read`. Strides can say that only if no
 * step of the consumer's loops carries from one of the producer's loops into the next.
 */
export function seenThrough(producer: MapKernel, shape: Shape, read: Addressing): MapKernel | undefined {
  const { strides: placeValues } = denseLayout(producer.shape);
  const digitsOf = (address: number) =>
    placeValues.map(
      (placeValue, axis) => Math.trunc(address / placeValue) % (axis > 0 ? producer.shape[axis] : Infinity),
    );
  const start = digitsOf(read.offset);
  const moves = read.strides.map((stride, axis) => digitsOf(shape[axis] > 1 ? stride : 0));

  const staysInside = producer.shape.every((length, inner) => {
    const reaches = moves.map((move, axis) => move[inner] * (shape[axis] - 1));
    const lowest = reaches.reduce((total, reach) => total + Math.min(0, reach), start[inner]);
    const highest = reaches.reduce((total, reach) => total + Math.max(0, reach), start[inner]);
    return lowest >= 0 && highest < length;
  });
  if (!staysInside) return undefined;

  return withLoops(producer, shape, ({ strides, offset }) => {
    const distance = (digits: number[]) => digits.reduce((total, digit, axis) => total + digit * strides[axis], 0);
    return { strides: moves.map(distance), offset: offset + distance(start) };
  });
}
