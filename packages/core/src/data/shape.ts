import { describe } from './arguments.js';
import { ShapeError } from './errors.js';

/** A tensor's size along each axis. */
export type Shape = readonly number[];

/** One axis, several, or `null` for all of them. Negative axes count from the end. */
export type Axes = number | readonly number[] | null;

/** The number of elements in a shape. */
export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** A shape as messages show it. */
export function formatShape(shape: Shape): string {
  return `[${shape.join(', ')}]`;
}

/** 0, 1, … up to but not including `count`. */
export function range(count: number): number[] {
  const numbers: number[] = [];
  for (let i = 0; i < count; i++) numbers.push(i);
  return numbers;
}

/** A private copy of a shape that a user gave, checked. */
export function checkShape(op: string, shape: Shape): Shape {
  if (Array.isArray(shape) && [...shape].every((length) => Number.isInteger(length) && length >= 0)) return [...shape];
  throw new ShapeError(`${op}: a shape is a list of non-negative integers, not ${describe(shape)}`);
}

/** `axis` counted from the front. `rank` exceeds the shape's own for ops that insert an axis. */
export function resolveAxis(op: string, axis: number, shape: Shape, rank = shape.length): number {
  if (Number.isInteger(axis) && axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw new ShapeError(`${op}: axis ${describe(axis)} is out of range for shape ${formatShape(shape)}`);
}

/** Distinct axes counted from the front, in the order given. */
export function resolveAxes(op: string, axes: Axes | undefined, shape: Shape): number[] {
  if (axes === null || axes === undefined) return range(shape.length);
  const list: readonly number[] = Array.isArray(axes) ? axes : [axes];
  const resolved = list.map((axis) => resolveAxis(op, axis, shape));
  if (resolved.some((axis, index) => resolved.indexOf(axis) < index)) {
    throw new ShapeError(`${op}: axes ${formatShape(list)} name an axis of shape ${formatShape(shape)} twice`);
  }
  return resolved;
}

/** The shape that all of `shapes` broadcast to by NumPy's rule, if there is one. */
export function commonShape(shapes: readonly Shape[]): Shape | undefined {
  if (shapes.length > 0 && shapes.every((shape) => sameShape(shape, shapes[0]))) return shapes[0];
  const common: number[] = new Array(Math.max(0, ...shapes.map((shape) => shape.length))).fill(1);
  for (const shape of shapes) {
    for (let axis = 0, target = common.length - shape.length; axis < shape.length; axis++, target++) {
      if (common[target] === 1) common[target] = shape[axis];
      else if (shape[axis] !== 1 && shape[axis] !== common[target]) return undefined;
    }
  }
  return common;
}

export function broadcastShapes(op: string, shapes: readonly Shape[]): Shape {
  const common = commonShape(shapes);
  if (!common) throw new ShapeError(`${op}: shapes ${shapes.map(formatShape).join(' and ')} do not broadcast`);
  return common;
}

/** Throws unless `shape` broadcasts to exactly `target`. */
export function checkBroadcastsTo(op: string, name: string, shape: Shape, target: Shape): void {
  const added = target.length - shape.length;
  if (added < 0 || shape.some((length, axis) => length !== 1 && length !== target[added + axis])) {
    throw new ShapeError(`${op}: ${name} of shape ${formatShape(shape)} does not broadcast to ${formatShape(target)}`);
  }
}
