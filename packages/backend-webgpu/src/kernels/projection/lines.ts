import {
  type BoundOperand,
  byName,
  bytesPerElement,
  isContiguous,
  type Operand,
  type ProjectionKernel,
  range,
  scalarTypeOf,
} from '@tensorloom/core/backend';
import { codecOf } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { countersAt, type Member } from './loops.js';

// A line is a row of x, or the weights of one column. It lies side by side in memory, and is read in the widest loads there are.

const VECTOR_BYTES = 16;

export function elementsPerVector({ dtype }: Operand): number {
  return VECTOR_BYTES / bytesPerElement(dtype);
}

/** Whether each line of an operand is contiguous along `loops` of the sum, and starts at a multiple of `unit` elements. */
export function liesInLines(
  kernel: ProjectionKernel,
  operand: Operand,
  loops: readonly number[],
  unit: number,
): boolean {
  const { shape, summedLoops } = kernel;
  const { strides, offset } = operand;
  const kept = shape.length - summedLoops;
  const along = (list: readonly number[]) => loops.map((loop) => list[kept + loop]);
  const starts = [offset, ...range(kept).map((loop) => (shape[loop] > 1 ? strides[loop] : 0))];
  return (
    isContiguous({ shape: along(shape), strides: along(strides), offset }) && starts.every((at) => at % unit === 0)
  );
}

/** The same for the floats of x, of a norm or of a weight. */
export function floatsLieInLines(kernel: ProjectionKernel, operand: Operand): boolean {
  const isFloat32 = scalarTypeOf(operand.dtype) === 'float32';
  return (
    isFloat32 && liesInLines(kernel, operand, kernel.summedLoops > 1 ? [0, 1, 2] : [0], elementsPerVector(operand))
  );
}

/** An operand, bound as an array whose items are `unit` of its elements. */
export class Lines {
  readonly operand: BoundOperand;
  readonly #name: string;
  readonly #array: string;

  constructor(shader: Shader, member: Member, operandName: string, item: string, unit: number) {
    const { kernel, name, rowCount, run } = member;
    this.operand = byName(kernel.inputs)[operandName];
    this.#name = `${name}_${operandName}`;
    const addresses = shader.bind(this.#name, this.operand, kernel.shape, 'read', item);
    this.#array = addresses.array;
    const { code, index } = countersAt(
      shader,
      member,
      /^(x|norm)/.test(operandName)
        ? { row: `min(line, ${shader.param(`${name}_last_row`, rowCount - 1)})` }
        : {
            outer: 'outer',
            column: `min(line, ${shader.param(`${name}_last_column`, kernel.shape[run] - 1)})`,
            side: 'side',
          },
    );
    shader.declare(`fn ${this.#name}_start(line: u32, outer: u32, side: u32) -> u32 {
      ${code}
      return (${addresses.of(index)}) / ${unit}u;
    }`);
  }

  /** Where a row or a column starts. Beyond the last one, that is repeated. */
  start(line: string, outer = '0u', side = 0): string {
    return `${this.#name}_start(${line}, ${outer}, ${side}u)`;
  }

  item(at: string): string {
    return `${this.#array}[${at}]`;
  }
}

/** Lines of floats, of which a step takes `width`. */
export class FloatLines {
  readonly #lines: Lines;
  readonly #vectors: number;

  constructor(shader: Shader, member: Member, operandName: string, width: number) {
    const unit = elementsPerVector(byName(member.kernel.inputs)[operandName]);
    this.#lines = new Lines(shader, member, operandName, 'vec4u', unit);
    this.#vectors = width / unit;
  }

  start(line: string, outer?: string, side?: number): string {
    return this.#lines.start(line, outer, side);
  }

  /** The bits of one step. Nothing touches them, so that the loads can be in flight for a while. */
  fetch(start: string, step: string): string {
    const vectors = this.#vectors;
    return `array(${range(vectors).map((i) => this.#lines.item(`${start} + (${step}) * ${vectors}u + ${i}u`))})`;
  }

  /** Elements 4i to 4i + 3 of what was fetched. */
  quad(fetched: string, i: number): string {
    const { dtype } = this.#lines.operand;
    if (dtype === 'float32') return `bitcast<vec4f>(${fetched}[${i}])`;
    return codecOf(dtype).unpackQuad(`${fetched}[${i >> 1}].${i % 2 === 0 ? 'xy' : 'zw'}`);
  }

  /** The bits of the eight float16s that were fetched. */
  halves(fetched: string): string {
    return `${fetched}[0]`;
  }
}
