import { type CustomKernel, DeviceError, type FusedKernel, type Kernel } from '@tensorloom/core/backend';
import { type Bound, bind } from '../plan/nest.js';
import { Plan } from '../plan/plan.js';
import { planDecode, suitsDecoding } from './attention/decode.js';
import { planForward } from './attention/forward.js';
import { planGradient } from './attention/gradient.js';
import { planMove } from './indexing.js';
import { planMap } from './map.js';
import { planMatmul, planQuantizedMatmul } from './matmul/plan.js';
import { planReduce } from './reduce-plan.js';
import { planRows, suitsRows } from './rows.js';
import { planScan } from './scan.js';
import { planScatterAdd } from './scatter-add.js';
import { planSort } from './sort.js';

type Planners = { [Kind in Kernel['kind']]?: (plan: Plan, kernel: Bound<Extract<Kernel, { kind: Kind }>>) => void };

/** Cross-entropy is left to its decomposition, whose fused reductions make the same passes as a kernel would. */
const PLANNERS: Planners = {
  map: planMap,
  reduce: planReduce,
  matmul: planMatmul,
  scan: planScan,
  sort: planSort,
  gather: planMove,
  scatter: (plan, kernel) => (kernel.combine === 'add' ? planScatterAdd : planMove)(plan, kernel),
  softmax: planRows,
  softmaxGradient: planRows,
  norm: planRows,
  normStatistics: planRows,
  normGradient: planRows,
  quantizedMatmul: planQuantizedMatmul,
  attention: (plan, kernel) => (suitsDecoding(kernel) ? planDecode : planForward)(plan, kernel),
  attentionGradient: planGradient,
};

export function hasKernel(kernel: FusedKernel): boolean {
  return PLANNERS[kernel.kind] === planRows ? suitsRows(kernel) : kernel.kind in PLANNERS;
}

export function planKernel(kernel: Exclude<Kernel, CustomKernel>, threads: number): Plan {
  const planner = PLANNERS[kernel.kind] as ((plan: Plan, kernel: Bound<Kernel>) => void) | undefined;
  if (!planner) throw new DeviceError(`The Wasm backend has no ${kernel.kind} kernel`);
  const bound = bind(kernel);
  const plan = new Plan(threads, bound);
  planner(plan, bound);
  return plan;
}
