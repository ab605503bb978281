import { type MatmulKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { Reader } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv, lines, vec4Of, wgslTypeOf } from '../wgsl/syntax.js';
import { declareFinish } from './matmul-finish.js';

/** A workgroup computes `rows` × `columns` results, `depth` steps of the sum at a time, and each thread a block of them. */
export interface Tile {
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  readonly threadRows: number;
  readonly threadColumns: number;
}

/** Spreads the threads that transpose a panel over the banks of workgroup memory. */
const PADDING = 4;

export function tileMemory({ rows, columns, depth }: Tile): number {
  return (rows + columns + 2 * PADDING) * depth * 4;
}

function threadsOf(tile: Tile): number {
  return (tile.rows / tile.threadRows) * (tile.columns / tile.threadColumns);
}

/** The stretch of one operand that a tile needs for `depth` steps, on its way from the buffer to workgroup memory. */
interface Panel {
  /** Declares the registers that hold it in between. */
  readonly registers: string;
  /** Loads the registers with the panel that starts at step `k`. */
  fetch(k: string): string;
  /** Copies the registers to workgroup memory. */
  readonly publish: string;
  /** Four neighbouring rows or columns at one step. */
  quad(step: number, quad: string): string;
}

function panelOf(shader: Shader, kernel: Bound<MatmulKernel>, tile: Tile, side: 'a' | 'b', batch: string[]): Panel {
  const { shape } = kernel;
  const depthAxis = shape.length - 1;
  const [operand, axis, width, origin, length] =
    side === 'a'
      ? [kernel.inputs[0], depthAxis - 2, tile.rows, 'first_row', 'params.m']
      : [kernel.inputs[1], depthAxis - 1, tile.columns, 'first_column', 'params.n'];
  // Threads load along whichever loop is nearer in memory. Workgroup memory always has the steps outermost.
  const transposes = Math.abs(operand.strides[depthAxis]) < Math.abs(operand.strides[axis]);
  const reader = new Reader(shader, side, operand, shape, transposes ? depthAxis : axis);
  const quadType = `vec4<${reader.type}>`;
  const threads = threadsOf(tile);
  const count = (width * tile.depth) / 4 / threads;
  const perLine = (transposes ? tile.depth : width) / 4;
  const line = (i: number) => `(thread / ${perLine}u + ${(i * threads) / perLine}u)`;
  const within = `(thread % ${perLine}u * 4u)`;
  const pitch = width + PADDING;
  const index = (across: string, step: string) => [
    ...batch,
    ...(side === 'a' ? [across, undefined] : [undefined, across]),
    step,
  ];

  shader.declare(
    `var<workgroup> ${side}_panel: array<${transposes ? `${reader.type}, ${pitch * tile.depth}` : `${quadType}, ${perLine * tile.depth}`}>;`,
  );
  // Reads are clamped to the matrix. Results beyond its edge are dropped, but steps beyond the sum must add zero.
  const load = (i: number, k: string) => {
    if (transposes) {
      const quad = reader.quad(
        index(`min(${origin} + ${line(i)}, ${length} - 1u)`, `${k} + ${within}`),
        'params.k - 1u',
      );
      return `select(${quadType}(), ${quad}, vec4(${k} + ${within}) + vec4u(0, 1, 2, 3) < vec4(end))`;
    }
    const quad = reader.quad(index(`${origin} + ${within}`, `min(${k} + ${line(i)}, params.k - 1u)`), `${length} - 1u`);
    return `select(${quadType}(), ${quad}, ${k} + ${line(i)} < end)`;
  };
  return {
    registers: lines(count, (i) => `var ${side}_next${i}: ${quadType};`),
    fetch: (k) => lines(count, (i) => `${side}_next${i} = ${load(i, k)};`),
    publish: lines(count, (i) =>
      transposes
        ? lines(
            4,
            (lane) => `${side}_panel[(${within} + ${lane}u) * ${pitch}u + ${line(i)}] = ${side}_next${i}[${lane}];`,
          )
        : `${side}_panel[thread + ${i * threads}u] = ${side}_next${i};`,
    ),
    quad: (step, quad) =>
      transposes
        ? vec4Of((lane) => `${side}_panel[${step * pitch + lane}u + (${quad}) * 4u]`)
        : `${side}_panel[${step * perLine}u + ${quad}]`,
  };
}

/**
 * A register-tiled product. Each workgroup sums `span` steps. While it multiplies one pair of panels out of workgroup
 * memory, the next pair is already on its way into registers.
 */
export function tiledMatmul(
  shader: Shader,
  kernel: Bound<MatmulKernel>,
  tile: Tile,
  span: number,
  partials?: BoundOperand,
): Recipe {
  const { shape } = kernel;
  const [m, n, k] = shape.slice(-3);
  for (const [name, value] of Object.entries({ k, span })) shader.param(name, value);
  const tiles = [ceilDiv(k, span), sizeOf(shape.slice(0, -3)), ceilDiv(m, tile.rows), ceilDiv(n, tile.columns)];
  const place = shader.unravel('place', 'group', tiles);
  const [part, matrix, tileRow, tileColumn] = place.index;
  const batch = shader.unravel('i', matrix, shape.slice(0, -3));
  const a = panelOf(shader, kernel, tile, 'a', batch.index);
  const b = panelOf(shader, kernel, tile, 'b', batch.index);
  declareFinish(shader, kernel, tiles[0], partials);

  // A thread's quads lie a whole row of threads apart, so that neighbouring threads read neighbouring memory.
  const [down, across] = [tile.rows / tile.threadRows, tile.columns / tile.threadColumns];
  const columnQuads = tile.threadColumns / 4;
  const eachSum = (line: (sum: string, row: number, quad: number) => string) =>
    lines(tile.threadRows, (row) => lines(columnQuads, (quad) => line(`sum${row}_${quad}`, row, quad)));
  const multiplyAdd = (x: string, y: string, z: string) =>
    kernel.type === 'float32' ? `fma(${x}, ${y}, ${z})` : `${x} * ${y} + ${z}`;
  const multiply = (step: number) => `{
    ${lines(tile.threadRows / 4, (quad) => `let a${quad} = ${a.quad(step, `y + ${quad * down}u`)};`)}
    ${lines(columnQuads, (quad) => `let b${quad} = ${b.quad(step, `x + ${quad * across}u`)};`)}
    ${eachSum((sum, row, quad) => `${sum} = ${multiplyAdd(`vec4(a${row >> 2}[${row % 4}])`, `b${quad}`, sum)};`)}
  }`;
  const finish = (sum: string, row: number, quad: number) =>
    `finish(${matrix}, ${part}, first_row + y * 4u + ${(row >> 2) * down * 4 + (row % 4)}u, first_column + x * 4u + ${quad * across * 4}u, ${sum});`;

  return shader.forEachGroup(
    `matmul ${tile.rows}x${tile.columns}x${tile.depth}`,
    sizeOf(tiles),
    threadsOf(tile),
    /* wgsl */ `${place.code}
    ${batch.code}
    let first_row = ${tileRow} * ${tile.rows}u;
    let first_column = ${tileColumn} * ${tile.columns}u;
    let start = ${part} * params.span;
    let end = min(start + params.span, params.k);
    let x = thread % ${across}u;
    let y = thread / ${across}u;
    ${eachSum((sum) => `var ${sum} = vec4<${wgslTypeOf(kernel.type)}>();`)}
    ${a.registers}
    ${b.registers}
    ${a.fetch('start')}
    ${b.fetch('start')}
    for (var next = start + ${tile.depth}u; next < end + ${tile.depth}u; next += ${tile.depth}u) {
      ${a.publish}
      ${b.publish}
      workgroupBarrier();
      if (next < end) {
        ${a.fetch('next')}
        ${b.fetch('next')}
      }
      ${lines(tile.depth, multiply)}
      workgroupBarrier();
    }
    ${eachSum(finish)}`,
  );
}
