import type { NormGradientKernel, NormKernel, NormStatisticsKernel } from '@tensorloom/core/backend';
import type { Bound, Recipe } from '../../dispatch/recipe.js';
import { type Joining, type RowTeam, SUM } from './team.js';

const TWO_SUMS: Joining = { type: 'vec2f', empty: 'vec2f()', joined: 'a + b' };

function nameOf(centered: boolean): string {
  return centered ? 'layerNorm' : 'rmsNorm';
}

/** Defines `x`, `mean` and `scale`. */
function measure(team: RowTeam, { centered, inputs }: Bound<NormKernel | NormStatisticsKernel>): void {
  const count = `f32(${team.length})`;
  team.along('x', inputs[0], 'held');
  if (centered) team.fold('total', SUM, 'x');
  team.run(`let mean = ${centered ? `div_f32(total, ${count})` : '0.0f'};`);
  team.fold('squares', SUM, '(x - mean) * (x - mean)');
  team.run(`let scale = div_f32(1.0, sqrt_f32(squares / ${count} + ${team.shader.scalar('eps', 0, 'f32')}));`);
}

export function normShader(team: RowTeam, kernel: Bound<NormKernel>): Recipe {
  const { centered, hasWeight, hasBias, inputs } = kernel;
  measure(team, kernel);
  if (hasWeight) team.along('weight', inputs[1]);
  if (hasBias) team.along('bias', inputs[inputs.length - 1]);
  return team.store(nameOf(centered), `(x - mean) * scale${hasWeight ? ' * weight' : ''}${hasBias ? ' + bias' : ''}`);
}

export function normStatisticsShader(team: RowTeam, kernel: Bound<NormStatisticsKernel>): Recipe {
  measure(team, kernel);
  return team.summarize(`${nameOf(kernel.centered)} statistics`, kernel.centered ? ['scale', 'mean'] : ['scale']);
}

export function normGradientShader(team: RowTeam, { centered, hasWeight, inputs }: Bound<NormGradientKernel>): Recipe {
  const [scale, mean] = inputs.slice(hasWeight ? 3 : 2);
  team.along('x', inputs[0], 'held');
  team.along('g', inputs[1], 'held');
  if (hasWeight) team.along('weight', inputs[2]);
  team.perRow('scale', scale);
  if (centered) team.perRow('mean', mean);

  const unit = centered ? '((x - mean) * scale)' : '(x * scale)';
  const weighted = hasWeight ? '(g * weight)' : 'g';
  team.fold('sums', TWO_SUMS, `vec2f(${weighted} * ${unit}, ${centered ? weighted : '0.0'})`);
  team.run(`let means = vec2f(div_f32(sums[0], f32(${team.length})), div_f32(sums[1], f32(${team.length})));`);
  return team.store(`${nameOf(centered)} gradient`, `(${weighted} - means[1] - ${unit} * means[0]) * scale`);
}
