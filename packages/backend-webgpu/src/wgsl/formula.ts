import type { Expression } from '@tensorloom/core/backend';
import type { BoundNest } from '../dispatch/recipe.js';
import { declareExpression } from './expression.js';
import { Counter, type Index, Reader } from './operands.js';
import type { Shader } from './shader.js';
import { vec4Of } from './syntax.js';

/** One of a kernel's expressions, joined to the buffers that it reads. */
export class Formula {
  readonly #name: string;
  /** For each argument, where it comes from; `undefined` for the accumulator. */
  readonly #sources: (Reader | Counter | undefined)[];

  /** With `quadAxis`, it is used on four steps of that loop at a time, through `quad`. */
  constructor(shader: Shader, name: string, expression: Expression, nest: BoundNest, quadAxis?: number) {
    const { shape, inputs, positions = [] } = nest;
    this.#name = name;
    this.#sources = declareExpression(shader, name, expression).map((argument, place) => {
      const label = `${name}${place}`;
      if (argument.op === 'input') return new Reader(shader, label, inputs[argument.index], shape, quadAxis);
      return argument.op === 'position' ? new Counter(shader, label, positions[argument.index], quadAxis) : undefined;
    });
  }

  /** Its value at one step. */
  at(index: Index, accumulator = ''): string {
    return `${this.#name}(${this.#sources.map((source) => source?.at(index) ?? accumulator).join(', ')})`;
  }

  /** Statements that define `result` as its values at four steps. `accumulators` is a vec4. */
  quad(result: string, index: Index, accumulators = ''): string {
    const quads = this.#sources.map((_, place) => `${result}_argument${place}`);
    const loads = this.#sources.map((source, place) => `let ${quads[place]} = ${source?.quad(index) ?? accumulators};`);
    const lanes = vec4Of((lane) => `${this.#name}(${quads.map((quad) => `${quad}[${lane}]`).join(', ')})`);
    return `${loads.join('\n')}\nlet ${result} = ${lanes};`;
  }
}
