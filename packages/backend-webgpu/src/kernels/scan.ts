import type { Bound, BoundOperand } from '@tensorloom/core/backend';
import { type Expression, type ScanKernel, scalarTypeOf, sizeOf } from '@tensorloom/core/backend';
import { ceilDiv } from '../device/sizes.js';
import type { Recipe } from '../dispatch/recipe.js';
import { Reader, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { wgslTypeOf } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { planReduce } from './reduce.js';
import { halve, loopToCut } from './windows.js';

/** The elements that one thread sums in a row. */
const CHUNK = 32;

/**
 * Sums each chunk, scans those sums in the same way, and then scans each chunk from what came before it.
 * Within this file a second input, if there is one, holds the sum that each row starts from.
 */
export function planScan(kernel: Bound<ScanKernel>, planner: Planner): void {
  const axis = loopToCut(kernel, kernel.shape.length, planner.limits);
  const shape = chunkShape(kernel);
  if (axis === kernel.shape.length - 1) {
    const [first, second] = halve(kernel, axis);
    planScan(first, planner);
    planScan({ ...second, inputs: [second.inputs[0], planRowSums(first, planner)] }, planner);
  } else if (axis !== undefined) {
    for (const half of halve(kernel, axis)) planScan(half, planner);
  } else if (shape.at(-1) === 1) {
    planner.dispatch((shader) => scanShader(shader, kernel, {}));
  } else {
    const type = scalarTypeOf(kernel.outputs[0].dtype);
    const [chunkSums, carries] = [planner.temporary(type, shape), planner.temporary(type, shape)];
    planner.dispatch((shader) => scanShader(shader, kernel, { chunkSums }));
    planScan({ kind: 'scan', shape, inputs: [chunkSums], outputs: [carries] }, planner);
    planner.dispatch((shader) => scanShader(shader, kernel, { carries }));
  }
}

/** The sum that each row ends on. The output's last element will not do, as it may be rounded to float16. */
function planRowSums({ shape, inputs, outputs }: Bound<ScanKernel>, planner: Planner): BoundOperand {
  const type = scalarTypeOf(outputs[0].dtype);
  const dense = planner.temporary(type, shape.slice(0, -1));
  const chunkSums = { ...dense, strides: [...dense.strides, 0] };
  const prologue: Expression = [
    { op: 'input', type: scalarTypeOf(inputs[0].dtype), index: 0 },
    { op: 'cast', type, args: [0] },
  ];
  const plusStart: Expression = [
    { op: 'input', type, index: 1 },
    { op: 'add', type, args: [0, 1] },
  ];
  const epilogue: Expression = [{ op: 'accumulator', type }, ...(inputs.length > 1 ? plusStart : [])];
  planReduce(
    { kind: 'reduce', reduction: 'sum', reducedAxes: 1, shape, inputs, outputs: [chunkSums], prologue, epilogue },
    planner,
  );
  return chunkSums;
}

function chunkShape({ shape }: ScanKernel): number[] {
  return shape.with(-1, ceilDiv(shape[shape.length - 1], CHUNK));
}

/** With `chunkSums` it writes only each chunk's sum. `carries` holds the running sum at the end of each chunk. */
function scanShader(
  shader: Shader,
  kernel: Bound<ScanKernel>,
  { chunkSums, carries }: { chunkSums?: BoundOperand; carries?: BoundOperand },
): Recipe {
  const { shape } = kernel;
  const chunks = chunkShape(kernel);
  const type = wgslTypeOf(scalarTypeOf(kernel.outputs[0].dtype));
  const rows = shader.param('rows', sizeOf(shape.slice(0, -1)));
  const { code, index } = shader.unravel('i', `item % ${rows}`, shape.slice(0, -1));
  const input = new Reader(shader, 'input', kernel.inputs[0], shape);
  const output = new Writer(shader, 'output', chunkSums ?? kernel.outputs[0], chunkSums ? chunks : shape);
  const start = kernel.inputs.at(1);
  const carried = carries && new Reader(shader, 'carries', carries, chunks).at([...index, 'chunk - 1u']);
  return shader.forEachItem(
    'scan',
    sizeOf(chunks),
    /* wgsl */ `${code}
    let chunk = item / ${rows};
    var carry = ${type}(${start && !chunkSums ? new Reader(shader, 'start', start, shape).at(index) : ''});
    ${carried ? `if (chunk > 0u) { carry += ${carried}; }` : ''}
    var sum = ${type}();
    let end = min((chunk + 1u) * ${CHUNK}u, ${shader.param('length', shape[shape.length - 1])});
    for (var step = chunk * ${CHUNK}u; step < end; step++) {
      sum += ${type}(${input.at([...index, 'step'])});
      ${chunkSums ? '' : output.at([...index, 'step'], 'carry + sum')}
    }
    ${chunkSums ? output.at([...index, 'chunk'], 'sum') : ''}`,
  );
}
