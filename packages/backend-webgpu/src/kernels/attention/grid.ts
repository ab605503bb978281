import { range } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Shader } from '../../wgsl/shader.js';
import { lines, vec4Of } from '../../wgsl/syntax.js';
import { placeInGrid } from '../../wgsl/thread-grid.js';
import { ATTEMPT_BYTES, rolled } from './attempts.js';
import { type Block, declareQuads, type Matrix, type Work } from './work.js';

// The products of attention in float32 registers, for any dtypes and any device. A workgroup has a block of rows of its own,
// and meets the rows of another matrix a block at a time, in `others`.
//
// Threads form a grid. Thread (x, y) serves the own rows y, y + DOWN, …; it multiplies them by the others x, x + ACROSS, …,
// and sums the columns in the quads x, x + ACROSS, ….
export const ACROSS = 8;
const DOWN = 16;
const THREADS = ACROSS * DOWN;
const OTHERS = ACROSS * 4;
/** Up to this head size, rows are not loaded ahead, which takes longer to compile. */
const NARROW_HEAD = 32;

export interface GridBlock extends Block {
  /** The rows that each thread serves. */
  readonly threadRows: number;
  /** How many of a head's columns pass through workgroup memory at a time. */
  readonly chunk: number;
}

function gridBlock(threadRows: number, chunk: number): GridBlock {
  const name = `attention ${threadRows} rows by ${chunk}`;
  return { name, threadRows, chunk, rows: threadRows * DOWN, keys: OTHERS, threads: THREADS };
}

/** The fastest first. More rows to a thread are slower, as fewer workgroups then fit. */
export const GRID_BLOCKS = [gridBlock(2, 64), gridBlock(2, 32), gridBlock(1, 64), gridBlock(1, 32)];

/** Quads in a row of workgroup memory. It is odd, so that threads which read different rows use different banks. */
function pitchOf(columns: number): number {
  return columns / 4 + 1;
}

const WEIGHT_PITCH = pitchOf(OTHERS);

/** For a kernel whose own rows come from `owned` matrices, and which takes some bytes `besides`. */
export function gridMemory({ rows, chunk }: GridBlock, owned: number, besides: number): number {
  return ((owned * rows + OTHERS) * pitchOf(chunk) + rows * WEIGHT_PITCH) * 16 + besides + ATTEMPT_BYTES;
}

/** Some rows of a matrix, on their way to workgroup memory. */
export interface Staged {
  readonly array: string;
  readonly columns: number;
  readonly chunks: number;
  /** Copies one chunk of the columns. */
  stage(chunk: string): string;
  /** Goes before the loop over the others. */
  readonly prepare: string;
  /** Follows the last `stage` of a block of others. */
  readonly advance: string;
}

/** Whether the other at `place` belongs in the sums of a thread's row, which has a number and a place in the block. */
export type Counts = (weight: string, place: string, r: number, row: string) => string;

/** Writes the WGSL of a kernel on the grid. All of it sees `head` and `thread`. */
export class Grid {
  /** Defines `x` and `y`. */
  readonly place = placeInGrid(ACROSS);
  readonly #shader: Shader;
  readonly #work: Work;
  readonly #block: GridBlock;
  readonly #pitch: number;

  constructor(shader: Shader, work: Work, block: GridBlock) {
    this.#shader = shader;
    this.#work = work;
    this.#block = block;
    this.#pitch = pitchOf(block.chunk);
    shader.declare(/* wgsl */ `var<workgroup> others: array<vec4f, ${OTHERS * this.#pitch}>;
      var<workgroup> weights: array<vec4f, ${block.rows * WEIGHT_PITCH}>;`);
  }

  /** The rows from `first_row` on, with zeros from `end` on. If they fit, they are staged only once. */
  own(name: Matrix, end: string): Staged {
    const { rows } = this.#block;
    this.#shader.declare(`var<workgroup> own_${name}: array<vec4f, ${rows * this.#pitch}>;`);
    const { copy, ...staged } = this.#declareCopy(name, `own_${name}`, rows);
    const stage = (chunk: string) => copy('first_row', end, chunk);
    return { ...staged, stage, prepare: staged.chunks === 1 ? stage('0u') : '', advance: '' };
  }

  /** The rows from `start` on, with zeros from `end` on. Those of one wide chunk are loaded a block ahead, into registers. */
  other(name: Matrix): Staged {
    const { copy, ...staged } = this.#declareCopy(name, 'others', OTHERS);
    if (staged.chunks > 1 || staged.columns <= NARROW_HEAD) {
      return { ...staged, stage: (chunk) => copy('start', 'end', chunk), prepare: '', advance: '' };
    }
    const fetch = (first: string) => `next_${name} = fetch_rows_${name}(head, thread, ${first}, end, 0u);`;
    return {
      ...staged,
      stage: () => `stage_${name}(next_${name}, thread, start, end, 0u);`,
      prepare: `var ${fetch('begin')}`,
      advance: fetch(`start + ${OTHERS}u`),
    };
  }

  /** For each of a thread's rows: its number, and its place in the block. */
  eachRow(line: (r: number, row: string) => string): string {
    return lines(this.#block.threadRows, (r) => line(r, `(y + ${r * DOWN}u)`));
  }

  /** The place among the others of a thread's product number `j`. */
  otherAt(j: number): string {
    return `x + ${j * ACROSS}u`;
  }

  /** For each vec4 of a thread's sums over so many `columns`. */
  eachSum(
    name: string,
    columns: number,
    line: (sum: string, r: number, row: string, column: string) => string,
  ): string {
    return this.eachRow((r, row) =>
      lines(ceilDiv(columns, 4 * ACROSS), (quad) =>
        line(`${name}${r}_${quad}`, r, row, `(x + ${quad * ACROSS}u) * 4u`),
      ),
    );
  }

  /**
   * Defines `<name><r>`, a row's products with the thread's four others. It leaves their last chunk staged. `alongside` runs
   * with the staging, between its barriers.
   */
  multiply(name: string, own: Staged, other: Staged, alongside = ''): string {
    return /* wgsl */ `${this.eachRow((r) => `var ${name}${r} = vec4f();`)}
    for (var chunk = 0u; chunk < ${own.chunks}u; chunk++) {
      workgroupBarrier();
      ${own.chunks > 1 ? own.stage('chunk') : ''}
      ${other.stage('chunk')}
      ${alongside}
      workgroupBarrier();
      for (var d = 0u; d < ${Math.min(this.#block.chunk / 4, ceilDiv(own.columns, 4))}u; d++) {
        ${lines(4, (j) => `let other${j} = others[(${this.otherAt(j)}) * ${this.#pitch}u + d];`)}
        ${lines(4, (lane) => `let across${lane} = ${vec4Of((j) => `other${j}[${lane}]`)};`)}
        ${this.eachRow(
          (r, row) => `let own${r} = ${own.array}[${row} * ${this.#pitch}u + d];
          ${lines(4, (lane) => `${name}${r} = fma(vec4(own${r}[${lane}]), across${lane}, ${name}${r});`)}`,
        )}
      }
    }`;
  }

  /** Gives a row's weights for the thread's four others. */
  setWeights(row: string, weights: string): string {
    return `weights[${row} * ${WEIGHT_PITCH}u + x] = ${weights};`;
  }

  /**
   * Adds the others, weighted, to the sums. Their first chunk must have been staged, though with no barrier since. If
   * `is_careful`, it adds only those that count.
   */
  addUp(name: string, other: Staged, counts: Counts): string {
    const perChunk = this.#block.chunk / 4 / ACROSS;
    const quads = ceilDiv(other.columns, 4 * ACROSS);
    return lines(other.chunks, (chunk) => {
      const add = (place: string, added: (sum: string, r: number) => string) =>
        lines(
          Math.min(perChunk, quads - chunk * perChunk),
          (i) => `{
            let value = others[(${place}) * ${this.#pitch}u + x + ${i * ACROSS}u];
            ${this.eachRow((r) => `${name}${r}_${chunk * perChunk + i} = ${added(`${name}${r}_${chunk * perChunk + i}`, r)};`)}
          }`,
        );
      return /* wgsl */ `${chunk > 0 ? `workgroupBarrier();\n${other.stage(`${chunk}u`)}` : ''}
      workgroupBarrier();
      if (is_careful) {
        // In the order of the other loop, so that the sums round alike.
        for (var turn = 0u; turn < ${rolled(OTHERS)}; turn++) {
          let place = turn / 4u + turn % 4u * ${ACROSS}u;
          ${this.eachRow(
            (r, row) => `let weight${r} = weights[${row} * ${WEIGHT_PITCH}u + turn / 4u][turn % 4u];
            let counts${r} = ${counts(`weight${r}`, 'place', r, row)};`,
          )}
          ${add('place', (sum, r) => `select(${sum}, fma(vec4(weight${r}), value, ${sum}), counts${r})`)}
        }
      } else {
        for (var t = 0u; t < ${ACROSS}u; t++) {
          ${this.eachRow((r, row) => `let weight${r} = weights[${row} * ${WEIGHT_PITCH}u + t];`)}
          ${lines(4, (j) => add(`t + ${j * ACROSS}u`, (sum, r) => `fma(vec4(weight${r}[${j}]), value, ${sum})`))}
        }
      }`;
    });
  }

  #declareCopy(name: Matrix, array: string, rows: number) {
    const { chunk: width } = this.#block;
    const quads = width / 4;
    const { columns, packedType } = declareQuads(this.#shader, this.#work, name);
    const passes = range((rows * quads) / THREADS);
    const place = (pass: number) => `(thread / ${quads}u + ${(pass * THREADS) / quads}u)`;
    const column = `let column = chunk * ${width}u + thread % ${quads}u * 4u;`;
    const fetched = `array<${packedType}, ${passes.length}>`;
    this.#shader.declare(/* wgsl */ `fn fetch_rows_${name}(head: u32, thread: u32, first: u32, end: u32, chunk: u32) -> ${fetched} {
      ${column}
      return array(${passes.map((pass) => `fetch_${name}(head, min(first + ${place(pass)}, end - 1u), column)`)});
    }

    fn stage_${name}(fetched: ${fetched}, thread: u32, first: u32, end: u32, chunk: u32) {
      ${column}
      ${lines(
        passes.length,
        (pass) => `${array}[${place(pass)} * ${this.#pitch}u + thread % ${quads}u] =
          select(vec4f(), quad_${name}(fetched[${pass}], column), first + ${place(pass)} < end);`,
      )}
    }`);
    const copy = (...rowsAndChunk: [first: string, end: string, chunk: string]) =>
      `stage_${name}(fetch_rows_${name}(head, thread, ${rowsAndChunk}), thread, ${rowsAndChunk});`;
    return { array, columns, chunks: ceilDiv(columns, width), copy };
  }
}
