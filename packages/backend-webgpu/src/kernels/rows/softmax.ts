import type { SoftmaxGradientKernel, SoftmaxKernel } from '@tensorloom/core/backend';
import type { Bound, Recipe } from '../../dispatch/recipe.js';
import { PEAK, type RowTeam, SUM } from './team.js';

export function softmaxShader(team: RowTeam, { log, inputs }: Bound<SoftmaxKernel>): Recipe {
  team.along('x', inputs[0], 'held');
  // If the peak drops a NaN, the total still picks it up.
  team.fold('peak', PEAK, 'x');
  team.fold('total', SUM, 'exp_weight(x - peak)');
  team.run(`let norm = ${log ? 'log_f32(total)' : 'div_f32(1.0, total)'};`);
  return log ? team.store('logSoftmax', '(x - peak) - norm') : team.store('softmax', 'exp_f32(x - peak) * norm');
}

export function softmaxGradientShader(team: RowTeam, { log, inputs }: Bound<SoftmaxGradientKernel>): Recipe {
  team.along('y', inputs[0], log ? 'streamed' : 'held');
  team.along('g', inputs[1], 'held');
  team.fold('total', SUM, log ? 'g' : 'g * y');
  return log
    ? team.store('logSoftmax gradient', 'g - exp_f32(y) * total')
    : team.store('softmax gradient', 'y * (g - total)');
}
