// The suite with what every WebGPU device has: no features, and the default limits. The two tiers share its cases.
import { webgpu } from '@tensorloom/backend-webgpu';
import { chooseCases, wordsOf } from './choose-cases.js';
import { CASES, describeCases } from './describe-cases.js';
import { planShaders } from './plan-shaders.js';

export const baseline = webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' });

/** The fast tier takes cases that reach every op of each group and every word of WGSL, and the slow tier all the others. */
export async function describeBaseline(tier: 'fast' | 'slow'): Promise<void> {
  const planned = await planShaders(baseline, CASES);
  const runnable = planned.filter(({ needs }) => !needs.includes('float64'));
  const chosen = chooseCases(runnable, ({ group, op, shaders }) => [`${group}/${op}`, ...shaders.flatMap(wordsOf)]);
  // Nothing is known of a case that could not be planned, so it is among the fast ones.
  const slow = new Set(planned.map(({ name }) => name));
  for (const { name } of chosen) slow.delete(name);
  const cases = CASES.filter(({ name }) => slow.has(name) === (tier === 'slow'));
  // Not the seed of the run with all features, since another is no more work and tries other values and chains.
  describeCases(baseline, cases, 1);
}
