import { type Addressing, bytesPerElement, type DType, type Operand, sizeOf } from '@tensorloom/core/backend';
import type { Stage } from '../plan/plan.js';

// The frame is the start of memory, where a launch leaves all that a stage's code does not know when it is written.

/** Enough for a hundred operands over a hundred loops. */
export const FRAME_BYTES = 2 ** 16;

/** How an operand moves from one step of a loop to the next. */
export type StrideKind = 'none' | 'next' | 'far';

export interface OperandOutline {
  readonly name?: string;
  readonly dtype: DType;
  readonly steps: readonly StrideKind[];
}

/** A stage without its numbers. */
export interface Outline {
  readonly rank: number;
  readonly inputs: readonly OperandOutline[];
  readonly outputs: readonly OperandOutline[];
  readonly positions: readonly OperandOutline[];
  readonly sizes: readonly string[];
  readonly scalarNames: readonly string[];
}

export function outlineOf({ nest, sizes = {} }: Stage): Outline {
  const outline = ({ name, dtype = 'int32', strides }: Addressing & Partial<Operand>): OperandOutline => ({
    name,
    dtype,
    steps: strides.map((stride) => (stride === 0 ? 'none' : stride === 1 ? 'next' : 'far')),
  });
  return {
    rank: nest.shape.length,
    inputs: nest.inputs.map(outline),
    outputs: nest.outputs.map(outline),
    positions: (nest.positions ?? []).map(outline),
    sizes: Object.keys(sizes),
    scalarNames: nest.scalarNames ?? [],
  };
}

/** Where things are in the frame, in words. */
export class FrameLayout {
  /** Its address, and the bytes between the parts of two threads. */
  readonly workspace = 0;
  readonly #firstSize: number;
  readonly #firstScalar: number;
  readonly #rank: number;

  constructor({ rank, inputs, outputs, positions, sizes }: Outline) {
    this.#rank = rank;
    this.#firstSize = this.operand(inputs.length + outputs.length + positions.length);
    this.#firstScalar = this.size(sizes.length);
  }

  /** Its length, its steps in a box, and its number of boxes. */
  loop(index: number): number {
    return 2 + 3 * index;
  }

  /** Its address, then its strides, in bytes. Inputs come first, then outputs, then positions, which count in ones. */
  operand(index: number): number {
    return this.loop(this.#rank) + (1 + this.#rank) * index;
  }

  size(index: number): number {
    return this.#firstSize + index;
  }

  /** As an integer, and as a float. */
  scalar(index: number): number {
    return this.#firstScalar + 2 * index;
  }
}

function boxCounts({ nest, box }: Stage): number[] {
  return nest.shape.map((length, loop) => Math.ceil(length / box[loop]));
}

export function taskCount(stage: Stage): number {
  return sizeOf(boxCounts(stage));
}

/** The frame up to its scalars, as if every buffer began at address 0. */
export function frameWords(stage: Stage, workspaceStride: number): Int32Array {
  const { nest, box, sizes = {} } = stage;
  const counts = boxCounts(stage);
  const record = ({ offset, strides }: Addressing, unit: number) => [offset, ...strides].map((each) => each * unit);
  return Int32Array.from([
    ...[0, workspaceStride],
    ...nest.shape.flatMap((length, loop) => [length, box[loop], counts[loop]]),
    ...[...nest.inputs, ...nest.outputs].flatMap((operand) => record(operand, bytesPerElement(operand.dtype))),
    ...(nest.positions ?? []).flatMap((position) => record(position, 1)),
    ...Object.values(sizes),
  ]);
}
