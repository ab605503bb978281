import { type Addressing, axesLast, broadcastLayout, type Layout, permuteLayout } from '../data/layout.js';
import type { Shape } from '../data/shape.js';

/** The loops of a kernel that works on one axis of `shape`, which goes last, and how what broadcasts to it lies over them. */
export function rowLoops(shape: Shape, axis: number): { shape: Shape; place(layout: Layout): Addressing } {
  if (axis === shape.length - 1) return { shape, place: (layout) => broadcastLayout(layout, shape) };
  const order = axesLast(shape.length, [axis]);
  return {
    shape: order.map((each) => shape[each]),
    place: (layout) => permuteLayout(broadcastLayout(layout, shape), order),
  };
}
