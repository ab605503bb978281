import {
  type Bound,
  bindOperands,
  mergeLoops,
  productOfWindows,
  type SlidingKernel,
  windowsOfCotangent,
  windowsOfInput,
} from '@tensorloom/core/backend';
import { withOrder } from '../../plan/nest.js';
import type { Plan } from '../../plan/plan.js';
import { planTiled } from '../matmul/tiled.js';
import { sizesOfWindows } from '../matmul/windows.js';
import { planDirect, suitsDirect } from './direct.js';

/** Each item of a batch is a product of its own. With fewer pixels, the decomposition gains by putting the items side by side. */
const FEWEST_PIXELS = 32;

/** Loops `[...batch, m, n, k]`, unless an epilogue keeps those of n from merging. */
function productOf(kernel: Bound<SlidingKernel>) {
  const product = productOfWindows(kernel);
  if (kernel.kind === 'convolutionGradient') return mergeLoops(product, 2, 5);
  return mergeLoops(withOrder(product, [2, 0, 1, 3, 4, 5]), 3, 5);
}

export function suitsConvolution(kernel: SlidingKernel): boolean {
  if (suitsDirect(kernel)) return true;
  const { shape } = productOf(bindOperands(kernel));
  if (kernel.kind === 'convolutionGradient') return shape.length === 4;
  return shape.length === 5 && (shape[0] === 1 || shape[3] >= FEWEST_PIXELS);
}

export function planConvolution(plan: Plan, kernel: Bound<SlidingKernel>): void {
  if (suitsDirect(kernel)) {
    planDirect(plan, kernel);
    return;
  }
  const nest = productOf(kernel);
  const isForward = kernel.kind === 'convolution';
  const [left, x] = kernel.inputs;
  planTiled(plan, {
    nest,
    structure: { left: 0, right: 1, epilogue: nest.epilogue, windows: isForward ? 'pixels' : 'taps' },
    sizes: {
      ...sizesOfWindows(1, x.dtype, windowsOfInput(kernel)),
      ...(!isForward && sizesOfWindows(0, left.dtype, windowsOfCotangent(kernel))),
    },
  });
}
