import type { FusedKernel, Kernel, Operand } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound, KernelPlan, Slot } from '../dispatch/recipe.js';
import { planAttention, planAttentionGradient, supportsAttention } from './attention/plan.js';
import { planCustom } from './custom.js';
import { planIndexed } from './indexing.js';
import { planMap } from './map.js';
import { planMatmul } from './matmul/plan.js';
import { planQuantized, supportsQuantized } from './matmul/quantized.js';
import { Planner, type Target } from './planner.js';
import { planReduce } from './reduce.js';
import { planRows, supportsRows } from './rows/plan.js';
import { planScan } from './scan.js';
import { planSort } from './sort.js';

type Plan<Some extends Kernel> = (kernel: Bound<Some>, planner: Planner) => void;

const PLANS: { [Kind in Kernel['kind']]: Plan<Extract<Kernel, { kind: Kind }>> } = {
  map: planMap,
  reduce: planReduce,
  matmul: planMatmul,
  scan: planScan,
  sort: planSort,
  gather: planIndexed,
  scatter: planIndexed,
  softmax: planRows,
  softmaxGradient: planRows,
  norm: planRows,
  normStatistics: planRows,
  normGradient: planRows,
  crossEntropy: planRows,
  crossEntropyGradient: planRows,
  attention: planAttention,
  attentionGradient: planAttentionGradient,
  quantizedMatmul: planQuantized,
  custom: planCustom,
};

/** The dispatches that run a kernel within a device's limits. This needs no device. */
export function planKernel(kernel: Kernel, target: Target): KernelPlan {
  const bind = (list: Slot['list']) => (operand: Operand, index: number) => ({ ...operand, slot: { list, index } });
  const bound = { ...kernel, inputs: kernel.inputs.map(bind('inputs')), outputs: kernel.outputs.map(bind('outputs')) };
  const planner = new Planner(target);
  (PLANS[kernel.kind] as Plan<Kernel>)(bound, planner);
  return planner;
}

export function supportsKernel(kernel: FusedKernel, limits: KernelLimits): boolean {
  if (kernel.kind === 'quantizedMatmul') return supportsQuantized(kernel, limits);
  return kernel.kind === 'attention' || kernel.kind === 'attentionGradient'
    ? supportsAttention(kernel, limits)
    : supportsRows(kernel, limits);
}
