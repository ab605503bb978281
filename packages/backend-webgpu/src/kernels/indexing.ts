import { type GatherKernel, type IndexedAxis, isFloat, type ScatterKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { Addresses, type Index, Reader, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { literal } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { piecesOf, stretchesOf } from './windows.js';

// An index may lead anywhere in the table. If that is too large to bind, each stretch of it gets a dispatch, in which only
// the threads whose element lies inside it act.

type Indexed = Bound<GatherKernel> | Bound<ScatterKernel>;

/** The part of the table that one dispatch binds, as a flat array. */
interface Window {
  readonly stretch: BoundOperand;
  readonly length: number;
}

function tableOf(kernel: Indexed): BoundOperand {
  return kernel.kind === 'gather' ? kernel.inputs[0] : kernel.outputs[0];
}

export function planIndexed(kernel: Indexed, planner: Planner): void {
  const others = (piece: Indexed) =>
    [...piece.inputs, ...piece.outputs].filter((operand) => operand !== tableOf(piece));
  for (const piece of piecesOf(kernel, kernel.shape.length, planner.limits, others)) {
    const table = tableOf(piece);
    const reach = { ...table, strides: [...table.strides, piece.indexed.stride] };
    for (const window of stretchesOf(reach, [...piece.shape, piece.indexed.length], planner.limits)) {
      planner.dispatch((shader) =>
        piece.kind === 'gather' ? gatherShader(shader, piece, window) : scatterShader(shader, piece, window),
      );
    }
  }
}

/** Defines `is_valid`, `entry`, which is the element's place in the window, and `is_inside`. */
function locate(shader: Shader, kernel: Indexed, { stretch, length }: Window): { code: string; index: Index } {
  const { code, index } = shader.unravel('i', 'item', kernel.shape);
  const table = tableOf(kernel);
  const indexed: IndexedAxis = kernel.indexed;
  const entries = new Addresses(shader, 'entry', {
    strides: [...table.strides, indexed.stride],
    offset: table.offset - stretch.offset,
  });
  const choices = shader.param('choices', indexed.length);
  return {
    index,
    code: /* wgsl */ `${code}
    let pick = ${new Reader(shader, 'indices', kernel.inputs[1], kernel.shape).at(index)};
    let choice = u32(pick) + select(0u, ${choices}, pick < 0);
    let is_valid = choice < ${choices};
    let entry = ${entries.of([...index, 'choice'])};
    let is_inside = is_valid && entry < ${shader.param('window', length)};`,
  };
}

function gatherShader(shader: Shader, kernel: Bound<GatherKernel>, window: Window): Recipe {
  const { code, index } = locate(shader, kernel, window);
  const table = new Reader(shader, 'table', window.stretch, [window.length]);
  const output = new Writer(shader, 'output', kernel.outputs[0], kernel.shape);
  const missing = literal(isFloat(window.stretch.dtype) ? Number.NaN : 0, table.type);
  return shader.forEachItem(
    'gather',
    sizeOf(kernel.shape),
    /* wgsl */ `${code}
    if (is_inside) { ${output.at(index, table.at(['entry']))} }
    if (!is_valid) { ${output.at(index, missing)} }`,
  );
}

function scatterShader(shader: Shader, kernel: Bound<ScatterKernel>, window: Window): Recipe {
  const { code, index } = locate(shader, kernel, window);
  const updates = new Reader(shader, 'updates', kernel.inputs[0], kernel.shape);
  const write =
    kernel.combine === 'replace'
      ? new Writer(shader, 'table', window.stretch, [window.length]).at(['entry'], 'update')
      : atomicAdd(shader, window);
  return shader.forEachItem(
    `scatter ${kernel.combine}`,
    sizeOf(kernel.shape),
    /* wgsl */ `${code}
    if (is_inside) {
      let update = ${updates.at(index)};
      ${write}
    }`,
  );
}

/** WGSL has no atomic addition of floats, so they retry until no other thread has come between the load and the store. */
function atomicAdd(shader: Shader, { stretch, length }: Window): string {
  const cell = `&table[${shader.bind('table', stretch, [length], 'read_write', 'atomic<u32>').of(['entry'])}]`;
  if (!isFloat(stretch.dtype)) return `atomicAdd(${cell}, bitcast<u32>(update));`;
  return /* wgsl */ `var seen = atomicLoad(${cell});
  loop {
    let attempt = atomicCompareExchangeWeak(${cell}, seen, bitcast<u32>(bitcast<f32>(seen) + update));
    if (attempt.exchanged) { break; }
    seen = attempt.old_value;
  }`;
}
