import { type ScanKernel, scalarTypeOf, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { Reader, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv, wgslTypeOf } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { piecesOf } from './windows.js';

/** The elements that one thread sums in a row. */
const CHUNK = 32;

/** Totals each chunk, scans those totals in the same way, and then scans each chunk from what came before it. */
export function planScan(kernel: Bound<ScanKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, kernel.shape.length - 1, planner.limits)) {
    const shape = chunkShape(piece);
    if (shape.at(-1) === 1) {
      planner.dispatch((shader) => scanShader(shader, piece, {}));
      continue;
    }
    const type = scalarTypeOf(piece.outputs[0].dtype);
    const [totals, carries] = [planner.temporary(type, shape), planner.temporary(type, shape)];
    planner.dispatch((shader) => scanShader(shader, piece, { totals }));
    planScan({ kind: 'scan', shape, inputs: [totals], outputs: [carries] }, planner);
    planner.dispatch((shader) => scanShader(shader, piece, { carries }));
  }
}

function chunkShape({ shape }: ScanKernel): number[] {
  return shape.with(-1, ceilDiv(shape[shape.length - 1], CHUNK));
}

/** With `totals` it writes only each chunk's sum. `carries` holds the running sum at the end of each chunk. */
function scanShader(
  shader: Shader,
  kernel: Bound<ScanKernel>,
  { totals, carries }: { totals?: BoundOperand; carries?: BoundOperand },
): Recipe {
  const { shape } = kernel;
  const chunks = chunkShape(kernel);
  const type = wgslTypeOf(scalarTypeOf(kernel.outputs[0].dtype));
  const rows = shader.param('rows', sizeOf(shape.slice(0, -1)));
  const { code, index } = shader.unravel('i', `item % ${rows}`, shape.slice(0, -1));
  const input = new Reader(shader, 'input', kernel.inputs[0], shape);
  const output = new Writer(shader, 'output', totals ?? kernel.outputs[0], totals ? chunks : shape);
  const carried = carries && new Reader(shader, 'carries', carries, chunks).at([...index, 'chunk - 1u']);
  return shader.forEachItem(
    'scan',
    sizeOf(chunks),
    /* wgsl */ `${code}
    let chunk = item / ${rows};
    var carry = ${type}();
    ${carried ? `if (chunk > 0u) { carry = ${carried}; }` : ''}
    var sum = ${type}();
    let end = min((chunk + 1u) * ${CHUNK}u, ${shader.param('length', shape[shape.length - 1])});
    for (var step = chunk * ${CHUNK}u; step < end; step++) {
      sum += ${type}(${input.at([...index, 'step'])});
      ${totals ? '' : output.at([...index, 'step'], 'carry + sum')}
    }
    ${totals ? output.at([...index, 'chunk'], 'sum') : ''}`,
  );
}
