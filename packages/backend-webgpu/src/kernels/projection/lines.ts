import {
  type BoundOperand,
  bytesPerElement,
  isContiguous,
  type Operand,
  type ProjectionKernel,
  range,
  scalarTypeOf,
} from '@tensorloom/core/backend';
import { codecOf } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import type { RowFinder } from '../packed-lines.js';
import { countersAt, type Member } from './loops.js';

// A line is a row of x, or the weights of one column. It lies side by side in memory, and is read in the widest loads there are.

const VECTOR_BYTES = 16;

export function elementsPerVector({ dtype }: Operand): number {
  return VECTOR_BYTES / bytesPerElement(dtype);
}

/** Whether an operand of floats is contiguous along the sum, and each of its lines starts on a whole vector. */
export function liesInLines({ shape, summedLoops }: ProjectionKernel, operand: Operand): boolean {
  const { dtype, strides, offset } = operand;
  const first = shape.length - summedLoops;
  // The last loop of a packed weight is no part of the sum.
  const along = (list: readonly number[]) => list.slice(first, first + 3);
  const starts = [offset, ...range(first).map((loop) => (shape[loop] > 1 ? strides[loop] : 0))];
  return (
    scalarTypeOf(dtype) === 'float32' &&
    isContiguous({ shape: along(shape), strides: along(strides), offset }) &&
    starts.every((at) => at % elementsPerVector(operand) === 0)
  );
}

/** Finds a row of x by its number. Beyond the last one, that is repeated. */
export function rowFinder(shader: Shader, member: Member): RowFinder {
  const { code, index } = countersAt(shader, member, {
    row: `min(row, ${shader.param(`${member.name}_last_row`, member.rowCount - 1)})`,
  });
  return { parameters: 'row: u32', code, addressIn: (addresses) => addresses.of(index) };
}

/** The same for a column, by its place in the run, the step of the outer loops, its side, and the matrix that was picked. */
export function columnFinder(shader: Shader, member: Member): RowFinder {
  const last = shader.param(`${member.name}_last_column`, member.kernel.shape[member.run] - 1);
  const { code, index } = countersAt(shader, member, {
    outer: 'outer',
    column: `min(column, ${last})`,
    side: 'side',
    matrix: 'matrix',
  });
  return {
    parameters: 'column: u32, outer: u32, side: u32, matrix: u32',
    code,
    addressIn: (addresses) => addresses.of(index),
  };
}

/** Lines of floats, of which a step takes `width`. */
export class FloatLines {
  readonly #name: string;
  readonly #operand: BoundOperand;
  readonly #array: string;
  readonly #vectors: number;

  constructor(shader: Shader, { name, kernel }: Member, operand: BoundOperand, width: number, finder: RowFinder) {
    const unit = elementsPerVector(operand);
    this.#name = `${name}_${operand.name}`;
    this.#operand = operand;
    this.#vectors = width / unit;
    const addresses = shader.bind(this.#name, operand, kernel.shape, 'read', 'vec4u');
    this.#array = addresses.array;
    shader.declare(`fn ${this.#name}_start(${finder.parameters}) -> u32 {
      ${finder.code}
      return (${finder.addressIn(addresses)}) / ${unit}u;
    }`);
  }

  /** Where a line starts, from the arguments of the finder. */
  start(...place: string[]): string {
    return `${this.#name}_start(${place})`;
  }

  /** The bits of one step. Nothing touches them, so that the loads can be in flight for a while. */
  fetch(start: string, step: string): string {
    const vectors = this.#vectors;
    return `array(${range(vectors).map((i) => `${this.#array}[${start} + (${step}) * ${vectors}u + ${i}u]`)})`;
  }

  /** Elements 4i to 4i + 3 of what was fetched. */
  quad(fetched: string, i: number): string {
    const { dtype } = this.#operand;
    if (dtype === 'float32') return `bitcast<vec4f>(${fetched}[${i}])`;
    return codecOf(dtype).unpackQuad(`${fetched}[${i >> 1}].${i % 2 === 0 ? 'xy' : 'zw'}`);
  }

  /** The bits of the eight float16s that were fetched. */
  halves(fetched: string): string {
    return `${fetched}[0]`;
  }
}
