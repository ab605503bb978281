import { type Shape, sizeOf } from './shape.js';

/** Where elements lie in a flat buffer: the one at `index` is at `offset + Σ index[axis] · strides[axis]`. */
export interface Addressing {
  readonly offset: number;
  /** In elements. Zero repeats an element along the axis; a negative stride walks backwards. */
  readonly strides: readonly number[];
}

/** A shape and its addressing. Every view op is a function from one layout to another. */
export interface Layout extends Addressing {
  readonly shape: Shape;
}

/** Row-major from the start of the buffer. */
export function denseLayout(shape: Shape): Layout {
  const strides: number[] = new Array(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return { shape, strides, offset: 0 };
}

/** Whether the elements lie side by side in row-major order, at any offset. */
export function isContiguous({ shape, strides }: Layout): boolean {
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] > 1 && strides[axis] !== stride) return sizeOf(shape) === 0;
  }
  return true;
}

/** The shape without the repeats of a broadcast. */
export function distinctShape({ shape, strides }: Layout): Shape {
  return shape.map((length, axis) => (strides[axis] === 0 ? Math.min(length, 1) : length));
}

export function permuteLayout({ shape, strides, offset }: Layout, axes: readonly number[]): Layout {
  return { shape: axes.map((axis) => shape[axis]), strides: axes.map((axis) => strides[axis]), offset };
}

/** The order of axes that puts `axes` last and leaves the others as they are. */
export function axesLast(rank: number, axes: readonly number[]): number[] {
  const order: number[] = [];
  for (let axis = 0; axis < rank; axis++) if (!axes.includes(axis)) order.push(axis);
  for (const axis of axes) order.push(axis);
  return order;
}

/** Broadcasts a layout to a shape that is known to allow it. */
export function broadcastLayout(layout: Layout, shape: Shape): Layout {
  const added = shape.length - layout.shape.length;
  const strides = shape.map((_, axis) =>
    axis < added || layout.shape[axis - added] === 1 ? 0 : layout.strides[axis - added],
  );
  return { shape, strides, offset: layout.offset };
}

/** Keeps `count` elements of one axis, from `start`, every `step`. */
export function narrowLayout(layout: Layout, axis: number, start: number, count: number, step = 1): Layout {
  return {
    shape: layout.shape.with(axis, count),
    strides: layout.strides.with(axis, layout.strides[axis] * step),
    offset: layout.offset + start * layout.strides[axis],
  };
}

/** Adds an axis along which every element repeats. */
export function insertAxis({ shape, strides, offset }: Layout, axis: number, length = 1): Layout {
  return { shape: shape.toSpliced(axis, 0, length), strides: strides.toSpliced(axis, 0, 0), offset };
}

/** The same elements in the same order under another shape, or `undefined` if no strides can express that. */
export function reshapeLayout(layout: Layout, shape: Shape): Layout | undefined {
  if (sizeOf(shape) === 0) return denseLayout(shape);
  const strides: number[] = new Array(shape.length).fill(0);
  // From the innermost axis outwards, new axes are carved out of a run of evenly spaced elements.
  let source = layout.shape.length - 1;
  let runLength = 1;
  let runStride = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    for (; runLength % shape[axis] !== 0; source--) {
      if (layout.shape[source] === 1) continue;
      if (runLength === 1) runStride = layout.strides[source];
      else if (layout.strides[source] !== runStride * runLength) return undefined;
      runLength *= layout.shape[source];
    }
    strides[axis] = runStride;
    runStride *= shape[axis];
    runLength /= shape[axis];
  }
  return { shape, strides, offset: layout.offset };
}

/** The lowest and the highest position that `addressing` reaches over `shape`. */
export function spanOf(shape: Shape, { strides, offset }: Addressing): { first: number; last: number } {
  let first = offset;
  let last = offset;
  shape.forEach((length, axis) => {
    const reach = (length - 1) * strides[axis];
    if (reach < 0) first += reach;
    else last += reach;
  });
  return { first, last };
}

/** Picks part of a layout, no element twice. */
export type Region = (whole: Layout) => Layout;
