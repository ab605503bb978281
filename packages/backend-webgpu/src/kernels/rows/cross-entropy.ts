import type { CrossEntropyGradientKernel, CrossEntropyKernel } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../../dispatch/recipe.js';
import { PEAK, type RowTeam, SUM } from './team.js';

/** Defines `id`, `is_ignored`, and the parts of a target that are `kept` on its class and `spread` to each. */
function describeTarget(team: RowTeam, ids: BoundOperand): void {
  const { shader, length } = team;
  team.perRow('id', ids);
  team.run(`let is_ignored = id == ${shader.scalar('ignore_index', 0, 'i32')};
    let smoothing = ${shader.scalar('smoothing', 1, 'f32')};
    let kept = 1.0 - smoothing;
    let spread = smoothing / f32(${length});`);
}

/** Defines `peak` and `total` in one pass, since a vocabulary's row fits no cache: a thread rescales its sum as its peak rises. */
function sumExponentials(team: RowTeam): void {
  // From a finite start, a stretch of -∞ adds zeros. If the peak drops a NaN, the total still picks it up.
  team.run('var own_peak = from_bits(0xff7fffffu); var own_total = 0.0f;');
  team.sweep(/* wgsl */ `let top = max(max(x_quad[0], x_quad[1]), max(x_quad[2], x_quad[3]));
    if (top > own_peak) {
      own_total *= exp_weight(own_peak - top);
      own_peak = top;
    }
    var four = 0.0f;
    ${team.eachElement(() => 'four += exp_weight(x - own_peak);')}
    own_total += four;`);
  team.join('peak', PEAK, 'own_peak');
  team.join('sum', SUM, 'own_total * exp_weight(own_peak - peak)');
  // Only a row that is all -∞ sums to 0, and it has no softmax.
  team.run('let total = select(sum, not_a_number(), magnitude_bits(sum) == 0u);');
}

export function crossEntropyShader(team: RowTeam, kernel: Bound<CrossEntropyKernel>): Recipe {
  const { hasWeight, hasSmoothing, inputs } = kernel;
  team.along('x', inputs[0], 'held');
  if (hasWeight) team.along('weight', inputs[2]);
  describeTarget(team, inputs[1]);
  sumExponentials(team);

  const surprise = (logit: string) => `(opaque(peak - ${logit}) + log_total)`;
  team.run(/* wgsl */ `let log_total = log_f32(total);
    let picked = min(u32(id), ${team.length} - 1u);
    let share = select(not_a_number(), ${hasWeight ? team.pick('weight', 'picked') : '1.0'}, picked == u32(id));
    let plain = ${surprise(team.pick('x', 'picked'))} * share;`);
  if (hasSmoothing) team.fold('surprises', SUM, `${surprise('x')}${hasWeight ? ' * weight' : ''}`);
  const unlessIgnored = (value: string) => `select(${value}, 0.0, is_ignored)`;
  const loss = hasSmoothing ? 'plain * kept + surprises * spread' : 'plain';
  return team.summarize('crossEntropy', [unlessIgnored(loss), unlessIgnored('share'), 'peak', 'total']);
}

export function crossEntropyGradientShader(team: RowTeam, kernel: Bound<CrossEntropyGradientKernel>): Recipe {
  const { hasWeight, hasSmoothing, inputs } = kernel;
  team.along('x', inputs[0]);
  describeTarget(team, inputs[1]);
  for (const [i, name] of ['cotangent', 'share', 'peak', 'total'].entries()) team.perRow(name, inputs[2 + i]);
  if (hasWeight) {
    team.along('weight', inputs[6]);
    team.fold('weights', SUM, 'weight');
  }
  team.run(/* wgsl */ `let g = select(cotangent, 0.0, is_ignored);
    let gain = div_f32(g * (kept * share + ${hasWeight ? 'spread * weights' : 'smoothing'}), total);
    let hit = g * kept * share;`);
  const smoothed = hasSmoothing ? ` - g * spread${hasWeight ? ' * weight' : ''}` : '';
  const result = `exp_weight(x - peak) * gain - select(0.0, hit, column == u32(id))${smoothed}`;
  return team.store('crossEntropy gradient', result);
}
