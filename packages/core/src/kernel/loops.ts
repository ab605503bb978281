import type { Addressing } from '../data/layout.js';
import type { Shape } from '../data/shape.js';
import type { LoopNest } from './kernel.js';

/** The same kernel over other loops, with `readdress` applied to every operand and position. */
export function withLoops<Nest extends LoopNest>(
  nest: Nest,
  shape: Shape,
  readdress: (addressing: Addressing) => Partial<Addressing>,
): Nest {
  const apply = <Item extends Addressing>(item: Item): Item => ({ ...item, ...readdress(item) });
  return {
    ...nest,
    shape,
    inputs: nest.inputs.map(apply),
    outputs: nest.outputs.map(apply),
    ...(nest.positions && { positions: nest.positions.map(apply) }),
  };
}

/** The part of a kernel in which one loop runs from `start` for `length` steps. */
export function narrowLoop<Nest extends LoopNest>(nest: Nest, axis: number, start: number, length: number): Nest {
  return withLoops(nest, nest.shape.with(axis, length), ({ offset, strides }) => ({
    offset: offset + start * strides[axis],
  }));
}

/** Rewrites loops `from` to `to` as the fewest that visit the same addresses in the same order, and at least one. */
export function mergeLoops<Nest extends LoopNest>(nest: Nest, from: number, to: number): Nest {
  const addressed = [...nest.inputs, ...nest.outputs, ...(nest.positions ?? [])];
  const runs: { length: number; innermost: number }[] = [];
  for (let axis = from; axis < to; axis++) {
    const length = nest.shape[axis];
    if (length === 1) continue;
    const run = runs.at(-1);
    if (run && addressed.every(({ strides }) => strides[run.innermost] === strides[axis] * length)) {
      run.length *= length;
      run.innermost = axis;
    } else {
      runs.push({ length, innermost: axis });
    }
  }
  const replace = (list: readonly number[], merged: number[], fallback: number) =>
    list.toSpliced(from, to - from, ...(merged.length > 0 ? merged : [fallback]));
  const lengths = runs.map((run) => run.length);
  return withLoops(nest, replace(nest.shape, lengths, 1), ({ strides }) => {
    const merged = runs.map((run) => strides[run.innermost]);
    return { strides: replace(strides, merged, 0) };
  });
}

/**
 * Calls `visit` at every step of `shape`, in row-major order, with the address of each of `addressed`.
 * The list of addresses is reused from step to step.
 */
export function forEachStep(
  shape: Shape,
  addressed: readonly Addressing[],
  visit: (addresses: readonly number[]) => void,
): void {
  const addresses = addressed.map(({ offset }) => offset);
  const moves = shape.map((_, axis) => addressed.map(({ strides }) => strides[axis]));
  const loop = (axis: number): void => {
    const move = moves[axis];
    for (let step = 0; step < shape[axis]; step++) {
      if (axis + 1 < shape.length) loop(axis + 1);
      else visit(addresses);
      for (let i = 0; i < move.length; i++) addresses[i] += move[i];
    }
    for (let i = 0; i < move.length; i++) addresses[i] -= move[i] * shape[axis];
  };
  if (shape.length > 0) loop(0);
  else visit(addresses);
}
