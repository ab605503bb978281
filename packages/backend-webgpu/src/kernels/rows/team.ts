import { type RowKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../../dispatch/recipe.js';
import type { Variant } from '../../tuning/choice.js';
import { declareFold } from '../../wgsl/fold.js';
import { type Index, isAligned, Reader, Writer } from '../../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo, lines, vec4Of } from '../../wgsl/syntax.js';

/** Neighbouring threads that read neighbouring memory, and threads in all, that a GPU needs to run at full speed. */
const ENOUGH_THREADS = { perRow: 8, inAll: 2 ** 15 };

export interface RowVariant extends Variant {
  /** How many vectors of its row each thread keeps in registers. With none, every pass reads the row again. */
  readonly held: number;
}

function lanesFor(rows: number, quads: number, { held }: RowVariant): number {
  const forSpeed = Math.min(quads, Math.max(ENOUGH_THREADS.perRow, ENOUGH_THREADS.inAll / rows));
  return Math.min(WORKGROUP_SIZE, ceilPowerOfTwo(Math.max(quads / Math.max(1, held), forSpeed)));
}

/** How the values of a fold join: their WGSL type, the value that changes nothing, and the joining of `a` and `b`. */
export interface Joining {
  readonly type: string;
  readonly empty: string;
  readonly joined: string;
}

export const SUM: Joining = { type: 'f32', empty: '0.0f', joined: 'a + b' };
/** It may drop a NaN. */
export const PEAK: Joining = { type: 'f32', empty: 'minus_infinity()', joined: 'max(a, b)' };

/**
 * Builds a shader in which a team of threads takes a row through its statistics to its result. The WGSL of an element sees
 * its `column`, and the element of each input by the name that `along` gave it.
 */
export class RowTeam {
  readonly shader: Shader;
  readonly length: string;
  readonly #kernel: Bound<RowKernel>;
  readonly #variant: RowVariant;
  readonly #laneCount: number;
  readonly #lanes: string;
  readonly #row: { code: string; index: Index };
  /** A thread takes four elements at a time: a vector along this loop if it can, or else four that lie a team apart. */
  readonly #quadAxis: number | undefined;
  readonly #inputs = new Map<string, { reader: Reader; isHeld: boolean }>();
  readonly #statements: string[] = [];

  constructor(shader: Shader, kernel: Bound<RowKernel>, variant: RowVariant) {
    const { shape, inputs, outputs } = kernel;
    const last = shape.length - 1;
    const rows = sizeOf(shape.slice(0, -1));
    this.shader = shader;
    this.length = shader.param('length', shape[last]);
    this.#kernel = kernel;
    this.#variant = variant;
    this.#laneCount = lanesFor(rows, ceilDiv(shape[last], 4), variant);
    this.#lanes = shader.param('lanes', this.#laneCount);
    this.#row = shader.unravel('i', `min(row, ${shader.param('rows', rows)} - 1u)`, shape.slice(0, -1));
    const walked = [inputs[0], ...outputs.filter(({ strides }) => strides[last] !== 0)];
    this.#quadAxis = walked.every((operand) => isAligned(operand, shape, last)) ? last : undefined;
  }

  /** Names an input that runs along the row. One that is `held` stays in registers, if the variant holds any. */
  along(name: string, operand: BoundOperand, use: 'held' | 'streamed' = 'streamed'): void {
    const reader = new Reader(this.shader, `${name}_input`, operand, this.#kernel.shape, this.#quadAxis);
    const isHeld = use === 'held' && this.#variant.held > 0;
    this.#inputs.set(name, { reader, isHeld });
    if (!isHeld) return;
    this.run(lines(this.#variant.held, (i) => `let ${name}_held${i} = ${this.#quadOf(reader, this.#stepOf(i))};`));
  }

  /** Names an input that has one element for each row. */
  perRow(name: string, operand: BoundOperand): void {
    const reader = new Reader(this.shader, `${name}_input`, operand, this.#kernel.shape);
    this.run(`let ${name} = ${reader.at(this.#row.index)};`);
  }

  /** The element of a named input at any column of the row. */
  pick(name: string, column: string): string {
    const { reader } = this.#inputs.get(name) as { reader: Reader };
    const at = (step: string) => reader.at([...this.#row.index, step]);
    return reader.isAligned ? `${at(`${column} & ~3u`)}[${column} & 3u]` : at(column);
  }

  /** Adds statements that every thread runs. */
  run(statements: string): void {
    this.#statements.push(statements);
  }

  /**
   * Has each thread go through its part of the row. `body` sees `<name>_quad`, four elements of each input from `step` on.
   * Those past the row's end repeat its last.
   */
  sweep(body: string): void {
    const used = [...this.#inputs].filter(([name]) => body.includes(`${name}_quad`));
    const loads = (held?: number) =>
      lines(used.length, (i) => {
        const [name, { reader, isHeld }] = used[i];
        return `let ${name}_quad = ${isHeld ? `${name}_held${held}` : this.#quadOf(reader, 'step')};`;
      });
    const { held } = this.#variant;
    this.run(
      held > 0
        ? lines(held, (i) => `if (${this.#stepOf(i)} < end) { let step = ${this.#stepOf(i)}; ${loads(i)} ${body} }`)
        : `for (var step = ${this.#stepOf(0)}; step < end; step += 4u * ${this.#lanes}) { ${loads()} ${body} }`,
    );
  }

  /** For the body of a sweep: runs `statement` for each of the four elements that is in the row. */
  eachElement(statement: (lane: number) => string): string {
    const used = [...this.#inputs.keys()].filter((name) => new RegExp(`\\b${name}\\b`).test(statement(0)));
    return lines(4, (lane) => {
      const column = `step + ${lane}u * ${this.#spread}`;
      const elements = used.map((name) => `let ${name} = ${name}_quad[${lane}];`).join(' ');
      const guard = this.#quadAxis === undefined ? `if (${column} < end)` : '';
      return `${guard} { let column = ${column}; ${elements} ${statement(lane)} }`;
    });
  }

  /** Defines `name` as the join of `term` over the row. */
  fold(name: string, joining: Joining, term: string): void {
    const pair = `fold_${name}_pair`;
    this.run(`var own_${name} = ${joining.empty};`);
    // Joining four first keeps the run of roundings short.
    this.sweep(`var four = ${joining.empty};
      ${this.eachElement((lane) => (lane === 0 ? `four = ${term};` : `four = ${pair}(four, ${term});`))}
      own_${name} = ${pair}(own_${name}, four);`);
    this.join(name, joining, `own_${name}`);
  }

  /** Defines `name` as the join of a value of each thread of the team. */
  join(name: string, { type, joined }: Joining, own: string): void {
    declareFold(this.shader, `fold_${name}`, type, this.#lanes, joined);
    this.run(`let ${name} = fold_${name}(${own}, thread, lane, 1u);`);
  }

  /** Finishes by storing `result` for each element. */
  store(name: string, result: string): Recipe {
    const { shape, outputs } = this.#kernel;
    const output = new Writer(this.shader, 'output', outputs[0], shape, this.#quadAxis);
    this.sweep(`var results: vec4f;
      ${this.eachElement((lane) => `results[${lane}] = ${result};`)}
      ${output.quad([...this.#row.index, 'step'], 'results', 'end', this.#spread)}`);
    return this.#finish(name);
  }

  /** Finishes by storing some numbers for each row, side by side. */
  summarize(name: string, fields: readonly string[]): Recipe {
    const { shape, outputs } = this.#kernel;
    const summary = { ...outputs[0], strides: outputs[0].strides.with(-1, 1) };
    const output = new Writer(this.shader, 'output', summary, shape.with(-1, fields.length));
    const stores = lines(fields.length, (i) => output.at([...this.#row.index, `${i}u`], fields[i]));
    this.run(`if (lane == 0u && end > 0u) { ${stores} }`);
    return this.#finish(name);
  }

  get #spread(): string {
    return this.#quadAxis === undefined ? this.#lanes : '1u';
  }

  #stepOf(quad: number): string {
    return `lane * ${this.#quadAxis === undefined ? 1 : 4}u + ${4 * quad}u * ${this.#lanes}`;
  }

  #quadOf(reader: Reader, step: string): string {
    const { index } = this.#row;
    const last = `${this.length} - 1u`;
    if (this.#quadAxis !== undefined) return reader.quad([...index, step], last);
    return vec4Of((lane) => reader.at([...index, `min(${step} + ${lane}u * ${this.#lanes}, ${last})`]));
  }

  #finish(name: string): Recipe {
    const lanes = this.#lanes;
    return this.shader.forEachGroup(
      `${name} (${this.#variant.name})`,
      ceilDiv(sizeOf(this.#kernel.shape.slice(0, -1)) * this.#laneCount, WORKGROUP_SIZE),
      WORKGROUP_SIZE,
      /* wgsl */ `let lane = thread % ${lanes};
      let row = group * (${WORKGROUP_SIZE}u / ${lanes}) + thread / ${lanes};
      let end = select(0u, ${this.length}, row < params.rows);
      ${this.#row.code}
      ${this.#statements.join('\n')}`,
    );
  }
}
