import type { Recipe } from '../../dispatch/recipe.js';
import { Reader } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { lines, vec4Of, wgslTypeOf } from '../../wgsl/syntax.js';
import { placeInGrid } from '../../wgsl/thread-grid.js';
import { Codes } from './codes.js';
import type { RegisterTile } from './tiles.js';
import { type Panel, PanelLayout, type SplitProduct, walkTiles } from './walk.js';

/** Spreads the threads that transpose a panel over the banks of workgroup memory. */
const PADDING = 4;

export function tileMemory({ rows, columns, depth, buffers }: RegisterTile): number {
  return (rows + columns + 2 * PADDING) * depth * buffers * 4;
}

interface TilePanel extends Panel {
  /** Four neighbouring rows or columns at one step. */
  quad(step: number, quad: string): string;
}

type Source = Pick<Reader, 'type' | 'packedType' | 'packedQuad' | 'unpack'>;

function sourceOf(shader: Shader, product: SplitProduct, { side, operand, axis }: PanelLayout): Source {
  const { kernel, packed, implicit } = product;
  const loader = implicit?.loaderOf(shader, side, 4);
  if (loader) return { type: 'f32', packedType: loader.fetchedType, packedQuad: loader.fetch, unpack: loader.values };
  if (side === 'a' || !packed) return new Reader(shader, side, operand, kernel.shape, axis);
  const codes = new Codes(shader, packed, 4);
  return {
    type: 'f32',
    packedType: codes.lines.fetchedType,
    packedQuad: (index) => codes.fetch(index),
    unpack: (fetched) => codes.lines.weights(fetched, 0),
  };
}

/** How any factor gets into registers, four elements to a load, where `<side>_values<i>` then has them. */
export function quadLoadsOf(shader: Shader, product: SplitProduct, layout: PanelLayout) {
  const { side, isLengthwise } = layout;
  const reader = sourceOf(shader, product, layout);
  const isInside = (i: number) =>
    isLengthwise ? `${layout.step(i, 'k')} + vec4u(0, 1, 2, 3) < vec4(end)` : `${layout.step(i, 'k')} < end`;
  const loads: Omit<Panel, 'publish'> = {
    count: layout.count,
    registers: (i) => `var ${side}_next${i}: ${reader.packedType};`,
    fetch: (i, k) => `${side}_next${i} = ${reader.packedQuad(layout.index(i, k))};`,
    unpack: (i) => `var ${side}_values${i} = ${reader.unpack(`${side}_next${i}`)};`,
    trim: (i) => `${side}_values${i} = select(vec4<${reader.type}>(), ${side}_values${i}, ${isInside(i)});`,
  };
  return { ...loads, type: reader.type };
}

/** Workgroup memory always has the steps outermost, so a panel that is loaded lengthwise is transposed on its way. */
function panelOf(shader: Shader, product: SplitProduct, tile: RegisterTile, side: 'a' | 'b'): TilePanel {
  const layout = new PanelLayout(product.kernel, tile, side, 4);
  const { isLengthwise, slot } = layout;
  const { type, ...loads } = quadLoadsOf(shader, product, layout);
  const pitch = isLengthwise ? layout.width + PADDING : layout.perLine;
  const cell = (step: string, place: string) =>
    `${side}_panel[(buffer_index * ${tile.depth}u + ${step}) * ${pitch}u + ${place}]`;
  shader.declare(
    `var<workgroup> ${side}_panel: array<${isLengthwise ? type : `vec4<${type}>`}, ${tile.buffers * tile.depth * pitch}>;`,
  );
  return {
    ...loads,
    publish: (i) =>
      isLengthwise
        ? lines(4, (lane) => `${cell(`${slot} * 4u + ${lane}u`, layout.line(i))} = ${side}_values${i}[${lane}];`)
        : `${cell(layout.line(i), slot)} = ${side}_values${i};`,
    quad: (step, quad) =>
      isLengthwise ? vec4Of((lane) => cell(`${step}u`, `(${quad}) * 4u + ${lane}u`)) : cell(`${step}u`, quad),
  };
}

/** A register-tiled product, for any dtype and strides. */
export function tiledMatmul(shader: Shader, product: SplitProduct, tile: RegisterTile): Recipe {
  const { kernel } = product;
  const [a, b] = [panelOf(shader, product, tile, 'a'), panelOf(shader, product, tile, 'b')];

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
    `finish(matrix, part, first_row + y * 4u + ${(row >> 2) * down * 4 + (row % 4)}u, first_column + x * 4u + ${quad * across * 4}u, ${sum});`;

  return walkTiles(shader, product, tile, {
    panels: [a, b],
    before: /* wgsl */ `${placeInGrid(across)}
      ${eachSum((sum) => `var ${sum} = vec4<${wgslTypeOf(kernel.type)}>();`)}`,
    multiply: lines(tile.depth, multiply),
    after: eachSum(finish),
  });
}
