import { type MapKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, Recipe } from '../dispatch/recipe.js';
import { Formula } from '../wgsl/formula.js';
import { Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import type { Planner } from './planner.js';
import { piecesOf } from './windows.js';

export function planMap(kernel: Bound<MapKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, kernel.shape.length, planner.limits)) {
    planner.dispatch((shader) => mapShader(shader, piece));
  }
}

/** A thread for each element, or for every four where the output can be written as vectors. */
function mapShader(shader: Shader, kernel: Bound<MapKernel>): Recipe {
  const { shape } = kernel;
  const last = shape.length - 1;
  const output = new Writer(shader, 'output', kernel.outputs[0], shape, last);
  const body = new Formula(shader, 'body', kernel.body, kernel, output.isAligned ? last : undefined);
  const width = output.isAligned ? 4 : 1;
  const { code, index } = shader.unravel('i', `item * ${width}u`, shape);
  return shader.forEachItem(
    'map',
    sizeOf(shape) / width,
    /* wgsl */ `${code}
    ${output.isAligned ? body.quad('result', index) : `let result = ${body.at(index)};`}
    ${output.at(index, 'result')}`,
  );
}
