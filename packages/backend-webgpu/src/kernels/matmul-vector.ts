import { type MatmulKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { Reader } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv, lines } from '../wgsl/syntax.js';
import { declareFinish } from './matmul-finish.js';
import { foldByTeams, formTeams, type Teams } from './teams.js';

// A row times a matrix, as in decoding. Nothing is reused, so all that counts is reading the matrix in wide, neighbouring
// loads. A team computes four columns, and a thread takes a 4 × 4 block of the matrix at each step.

function lengthwise({ shape, inputs }: MatmulKernel): boolean {
  return Math.abs(inputs[1].strides[shape.length - 1]) < Math.abs(inputs[1].strides[shape.length - 2]);
}

export function vectorTeams(kernel: MatmulKernel): Teams {
  const [n, k] = kernel.shape.slice(-2);
  return formTeams(sizeOf(kernel.shape.slice(0, -2)) * ceilDiv(n, 4), k / 4, lengthwise(kernel));
}

/** For float32 sums whose length is a multiple of four. */
export function vectorMatmul(
  shader: Shader,
  kernel: Bound<MatmulKernel>,
  teams: Teams,
  partials?: BoundOperand,
): Recipe {
  const { shape } = kernel;
  const [m, n] = shape.slice(-3);
  const depthAxis = shape.length - 1;
  const place = shader.unravel('place', 'result', [sizeOf(shape.slice(0, -3)), m, ceilDiv(n, 4)]);
  const [matrix, row, quad] = place.index;
  const batch = shader.unravel('i', matrix, shape.slice(0, -3));
  declareFinish(shader, kernel, teams.parts, partials);

  const a = new Reader(shader, 'a', kernel.inputs[0], shape, depthAxis);
  const b = new Reader(shader, 'b', kernel.inputs[1], shape, lengthwise(kernel) ? depthAxis : depthAxis - 1);
  const block = (i: number) =>
    lengthwise(kernel)
      ? b.quad([...batch.index, undefined, `min(column + ${i}u, params.n - 1u)`, 'step * 4u'])
      : b.quad([...batch.index, undefined, 'column', `step * 4u + ${i}u`], 'params.n - 1u');
  return foldByTeams(shader, 'matmul vector', teams, {
    type: 'vec4f',
    empty: 'vec4f()',
    joined: 'a + b',
    before: `${place.code}\n${batch.code}\nlet column = ${quad} * 4u;`,
    step: /* wgsl */ `let factors = ${a.quad([...batch.index, row, undefined, 'step * 4u'])};
      let block = mat4x4f(${lines(4, (i) => `${block(i)},`)});
      let value = ${lengthwise(kernel) ? 'factors * block' : 'block * factors'};`,
    after: `finish(${matrix}, part, ${row}, column, total);`,
  });
}
