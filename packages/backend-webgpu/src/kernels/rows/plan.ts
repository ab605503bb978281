import { isFloat, type RowKernel } from '@tensorloom/core/backend';
import type { KernelLimits } from '../../device/limits.js';
import type { Bound, Recipe } from '../../dispatch/recipe.js';
import { WORKGROUP_SIZE } from '../../wgsl/shader.js';
import type { Planner } from '../planner.js';
import { fitsWithoutLoops, piecesOf } from '../windows.js';
import { crossEntropyGradientShader, crossEntropyShader } from './cross-entropy.js';
import { normGradientShader, normShader, normStatisticsShader } from './norm.js';
import { softmaxGradientShader, softmaxShader } from './softmax.js';
import { RowTeam, type RowVariant } from './team.js';

// Softmax, the norms and cross-entropy, forward and backward: each is one dispatch.

type RowShader<Some extends RowKernel> = (team: RowTeam, kernel: Bound<Some>) => Recipe;

const SHADERS: { [Kind in RowKernel['kind']]: RowShader<Extract<RowKernel, { kind: Kind }>> } = {
  softmax: softmaxShader,
  softmaxGradient: softmaxGradientShader,
  norm: normShader,
  normStatistics: normStatisticsShader,
  normGradient: normGradientShader,
  crossEntropy: crossEntropyShader,
  crossEntropyGradient: crossEntropyGradientShader,
};

/** Beyond this, one workgroup a row is too few, and the decomposition's reductions do better. */
const LONGEST_ROW = 2 ** 16;
/** Cross-entropy comes with a row for each token of a batch, which is work enough. */
const MOST_CLASSES = 2 ** 18;

export const ROW_VARIANTS: readonly RowVariant[] = [
  { name: 'rows held 4', held: 4 },
  { name: 'rows held 8', held: 8 },
  { name: 'rows streamed', held: 0 },
];

export function supportsRows(kernel: RowKernel, limits: KernelLimits): boolean {
  const { kind, shape, inputs } = kernel;
  const last = shape.length - 1;
  const hasIds = kind === 'crossEntropy' || kind === 'crossEntropyGradient';
  return (
    shape[last] <= (hasIds ? MOST_CLASSES : LONGEST_ROW) &&
    (hasIds ? inputs.toSpliced(1, 1) : inputs).every(({ dtype }) => isFloat(dtype)) &&
    fitsWithoutLoops(kernel, last, limits)
  );
}

export function planRows(kernel: Bound<RowKernel>, planner: Planner): void {
  const last = kernel.shape.length - 1;
  const variants = ROW_VARIANTS.filter(({ held }) => held === 0 || kernel.shape[last] <= held * 4 * WORKGROUP_SIZE);
  const { variant } = planner.target.choose({ variants });
  const build = SHADERS[kernel.kind] as RowShader<RowKernel>;
  for (const piece of piecesOf(kernel, last, planner.limits)) {
    planner.dispatch((shader) => build(new RowTeam(shader, piece, variant), piece));
  }
}
