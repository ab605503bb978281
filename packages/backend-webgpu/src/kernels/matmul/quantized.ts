import { type MatmulKernel, type QuantizedMatmulKernel, sizeOf, withLoops } from '@tensorloom/core/backend';
import type { KernelLimits } from '../../device/limits.js';
import type { Bound } from '../../dispatch/recipe.js';
import { isAligned } from '../../wgsl/operands.js';
import { productEffort } from '../effort.js';
import type { Planner } from '../planner.js';
import { fitsWithoutLoops, halve, loopToCutForParts, piecesOf } from '../windows.js';
import { planParts, splitForTiles } from './plan.js';
import { quantizedVector } from './quantized-vector.js';
import { MOST_VECTOR_ROWS } from './vector.js';

// A quantised product is an ordinary one whose right factor is unpacked as it is loaded.

const RESULT_LOOPS = 2;

export function supportsQuantized(kernel: QuantizedMatmulKernel, limits: KernelLimits): boolean {
  return isAligned(kernel.inputs[2], kernel.shape, 5, 2) && fitsWithoutLoops(kernel, RESULT_LOOPS, limits);
}

export function planQuantized(kernel: Bound<QuantizedMatmulKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, RESULT_LOOPS, planner.limits)) {
    planner.piece(() => planPiece(piece, planner));
  }
}

function planPiece(kernel: Bound<QuantizedMatmulKernel>, planner: Planner): void {
  const product = asMatmul(kernel);
  if (kernel.shape[0] <= MOST_VECTOR_ROWS) {
    planner.dispatch((shader) => quantizedVector(shader, product, kernel), productEffort(sizeOf(product.shape)));
    return;
  }
  const split = splitForTiles(product, planner, kernel);
  const axis = loopToCutForParts(product, RESULT_LOOPS, split.parts, planner.limits);
  if (axis === undefined) planParts(product, split, planner);
  else for (const half of halve(kernel, axis)) planQuantized(half, planner);
}

/** The product over `[m, n, k]`. Its right factor only says what the weight would be like if it were stored. */
function asMatmul(kernel: Bound<QuantizedMatmulKernel>): Bound<MatmulKernel> {
  const [m, n, groups, words, slots] = kernel.shape;
  const depth = groups * words * slots;
  const merged = withLoops(kernel, [m, n, depth], ({ strides }) => ({ strides: [strides[0], strides[1], strides[4]] }));
  const weight = { ...kernel.inputs[2], strides: [0, depth, 1], offset: 0 };
  return { ...merged, kind: 'matmul', inputs: merged.inputs.with(1, weight) };
}
