import { type MatmulKernel, type QuantizedMatmulKernel, range, sizeOf, withLoops } from '@tensorloom/core/backend';
import type { KernelLimits } from '../../device/limits.js';
import type { Bound, BoundOperand, Recipe } from '../../dispatch/recipe.js';
import { Reader } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { ceilDiv, lines, vec4Of } from '../../wgsl/syntax.js';
import type { Planner } from '../planner.js';
import { foldByTeams, formTeams, type Teams } from '../teams.js';
import { fitsWithoutLoops, piecesOf } from '../windows.js';
import { Codes, canLoad, stretchOf } from './codes.js';
import { declareFinish } from './finish.js';
import { planParts, planTiles } from './plan.js';
import { MOST_VECTOR_ROWS } from './vector.js';

// A quantised product is an ordinary one whose right factor is unpacked as it is loaded.

const RESULT_LOOPS = 2;

export function supportsQuantized(kernel: QuantizedMatmulKernel, limits: KernelLimits): boolean {
  return fitsWithoutLoops(kernel, RESULT_LOOPS, limits);
}

export function planQuantized(kernel: Bound<QuantizedMatmulKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, RESULT_LOOPS, planner.limits)) {
    planner.piece(() => {
      if (piece.shape[0] > MOST_VECTOR_ROWS) planTiles(asMatmul(piece), planner, piece);
      else planVector(piece, planner);
    });
  }
}

/** The product over `[m, n, k]`. Its right factor only says what the weight would be like if it were stored. */
function asMatmul(kernel: Bound<QuantizedMatmulKernel>): Bound<MatmulKernel> {
  const [m, n, ...depthLoops] = kernel.shape;
  const depth = sizeOf(depthLoops);
  const merged = withLoops(kernel, [m, n, depth], ({ strides }) => ({ strides: strides.toSpliced(2, 2) }));
  const weight = { ...kernel.inputs[2], strides: [0, depth, 1], offset: 0 };
  return { ...merged, kind: 'matmul', inputs: merged.inputs.with(1, weight) };
}

function planVector(kernel: Bound<QuantizedMatmulKernel>, planner: Planner): void {
  const product = asMatmul(kernel);
  const [, n, k] = product.shape;
  const slots = kernel.shape[4];
  const width = [4 * slots, 2 * slots].find((each) => canLoad(kernel, stretchOf(kernel, each))) ?? slots;
  const teams = formTeams(planner, 'quantized gemv', {
    results: ceilDiv(n, 4),
    steps: k / width,
    lanesAdjacent: true,
    weight: width / 4,
  });
  planParts(product, teams.parts, planner, (shader, partials) =>
    quantizedVector(shader, product, new Codes(shader, kernel, width), width, teams, partials),
  );
}

/** A team computes four columns, and at each step a thread takes `width` codes of each. */
function quantizedVector(
  shader: Shader,
  product: Bound<MatmulKernel>,
  codes: Codes,
  width: number,
  teams: Teams,
  partials?: BoundOperand,
): Recipe {
  const [m] = product.shape;
  declareFinish(shader, product, teams.parts, partials);
  const x = new Reader(shader, 'x', product.inputs[0], product.shape, 2);
  const type = m === 1 ? 'vec4f' : `mat${m}x4f`;
  const multiply = (quad: number) => `{
    let block = mat4x4f(${range(4).map((column) => codes.quad(`codes${column}`, quad))});
    ${lines(
      m,
      (row) => `let factors${row} = ${x.quad([`${row}u`, undefined, `k + ${4 * quad}u`])};
      ${lines(4, (lane) => `sums${row} = fma(vec4(factors${row}[${lane}]), ${vec4Of((column) => `block[${column}][${lane}]`)}, sums${row});`)}`,
    )}
  }`;
  return foldByTeams(shader, 'quantized vector', teams, {
    type,
    empty: `${type}()`,
    joined: 'a + b',
    before: 'let column = result * 4u;',
    step: /* wgsl */ `let k = step * ${width}u;
      ${lines(4, (column) => `let codes${column} = ${codes.fetch([undefined, `column + ${column}u`, 'k'])};`)}
      ${lines(m, (row) => `var sums${row} = vec4f();`)}
      ${lines(width / 4, multiply)}
      let value = ${type}(${range(m).map((row) => `sums${row}`)});`,
    after: lines(m, (row) => `finish(0u, part, ${row}u, column, total${m === 1 ? '' : `[${row}]`});`),
  });
}
