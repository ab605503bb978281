import type { Addressing, Expression } from '@tensorloom/core/backend';
import type { BoundNest } from '../dispatch/recipe.js';
import { declareExpression } from './expression.js';
import { Counter, type Index, Reader } from './operands.js';
import type { Shader } from './shader.js';
import { lines, vec4Of } from './syntax.js';

/** One of a kernel's expressions, joined to the buffers that it reads. */
export class Formula {
  readonly #name: string;
  /** For each argument, where it comes from; `undefined` for the accumulator. */
  readonly #sources: (Reader | Counter | undefined)[];

  /** With `quadAxis`, it is used on four steps of that loop at a time: through `quad`, or `block` if inputs differ. */
  constructor(
    shader: Shader,
    name: string,
    expression: Expression,
    { shape, inputs, positions = [] }: BoundNest,
    quadAxis?: number | ((source: Addressing) => number),
  ) {
    this.#name = name;
    this.#sources = declareExpression(shader, name, expression).map((argument, place) => {
      const label = `${name}${place}`;
      if (argument.op === 'accumulator') return undefined;
      const axisOf = (source: Addressing) => (typeof quadAxis === 'function' ? quadAxis(source) : quadAxis);
      const { index } = argument;
      return argument.op === 'position'
        ? new Counter(shader, label, positions[index], axisOf(positions[index]))
        : new Reader(shader, label, inputs[index], shape, axisOf(inputs[index]));
    });
  }

  /** Its value at one step. */
  at(index: Index, accumulator = ''): string {
    return this.#call((source) => source?.at(index) ?? accumulator);
  }

  /** Statements that define `result` as its values at four steps. `accumulators` is a vec4. */
  quad(result: string, index: Index, accumulators = ''): string {
    const loads = this.#sources.map(
      (source, place) => `let ${result}_${place} = ${source?.quad(index) ?? accumulators};`,
    );
    return `${loads.join('\n')}
    let ${result} = ${vec4Of((lane) => this.#call((_, place) => `${result}_${place}[${lane}]`))};`;
  }

  /** Statements that define `result0` to `result3` as the rows of a 4 × 4 block. Beyond the edges they hold anything. */
  block(result: string, at: (row: number, column: number) => Index, rowAxis: number): string {
    const runsDown = (source?: Reader | Counter) => source?.quadAxis === rowAxis;
    const loads = this.#sources.map((source, place) =>
      lines(4, (i) => `let ${result}_${place}_${i} = ${source?.looseQuad(runsDown(source) ? at(0, i) : at(i, 0))};`),
    );
    const value = (row: number, column: number) =>
      this.#call(
        (source, place) => `${result}_${place}_${runsDown(source) ? `${column}[${row}]` : `${row}[${column}]`}`,
      );
    return `${loads.join('\n')}
    ${lines(4, (row) => `let ${result}${row} = ${vec4Of((column) => value(row, column))};`)}`;
  }

  #call(argument: (source: Reader | Counter | undefined, place: number) => string): string {
    return `${this.#name}(${this.#sources.map(argument).join(', ')})`;
  }
}
