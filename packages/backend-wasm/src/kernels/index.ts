import { type Bound, bindOperands, type Kernel, offersOf, WEIGHT_OPERANDS } from '@tensorloom/core/backend';
import { Plan } from '../plan/plan.js';
import { planDecode, suitsDecoding } from './attention/decode.js';
import { planForward } from './attention/forward.js';
import { planGradient } from './attention/gradient.js';
import { planPaged, suitsPaged } from './attention/paged.js';
import { planChoice } from './choice.js';
import { planMove } from './indexing.js';
import { planMap } from './map.js';
import {
  planGatherMatmul,
  planMatmul,
  planQuantizedGradient,
  planQuantizedMatmul,
  suitsGatherMatmul,
} from './matmul/plan.js';
import { planReduce } from './reduce-plan.js';
import { planRows, suitsRows } from './rows.js';
import { planScan } from './scan.js';
import { planScatterAdd } from './scatter-add.js';
import { planSort } from './sort.js';
import { planTopK, suitsTopK } from './top-k.js';

interface Implementation<Some extends Kernel> {
  readonly features?: readonly string[];
  /** Without it, every kernel that has only those features is taken. */
  suits?(kernel: Some): boolean;
  plan(plan: Plan, kernel: Bound<Some>): void;
}

const ROWS = { suits: suitsRows, plan: planRows };
const AFTER = ['epilogue', 'sideOutputs'];
const PRODUCT_FEATURES = ['epilogue', ...WEIGHT_OPERANDS];
// biome-ignore format: a list of words
const ATTENTION_FEATURES = [
  'mask', 'keyLengths', 'softcap', 'topLeft', 'bottomRight', 'window', 'rowSeed', 'keySeed', 'leastKept', 'gain',
];

/** Cross-entropy is left to its decomposition, whose fused reductions make the same passes as a kernel would. */
const KINDS: { [Kind in Kernel['kind']]?: Implementation<Extract<Kernel, { kind: Kind }>> } = {
  map: { plan: planMap, features: ['sideOutputs'] },
  reduce: { plan: planReduce },
  matmul: { plan: planMatmul, features: ['epilogue'] },
  scan: { plan: planScan },
  sort: { plan: planSort },
  gather: { plan: planMove },
  scatter: { plan: (plan, kernel) => (kernel.combine === 'add' ? planScatterAdd : planMove)(plan, kernel) },
  softmax: { ...ROWS, features: ['log', 'prologue', ...AFTER] },
  softmaxGradient: { ...ROWS, features: ['log', ...AFTER] },
  norm: { ...ROWS, features: ['centered', 'weight', 'bias', 'prologue', ...AFTER] },
  normStatistics: { ...ROWS, features: ['centered', 'mean'] },
  normGradient: { ...ROWS, features: ['centered', 'weight', 'mean', ...AFTER] },
  quantizedMatmul: { plan: planQuantizedMatmul, features: PRODUCT_FEATURES },
  quantizedMatmulGradient: { plan: planQuantizedGradient, features: WEIGHT_OPERANDS },
  gatherMatmul: {
    plan: planGatherMatmul,
    suits: suitsGatherMatmul,
    features: PRODUCT_FEATURES,
  },
  attention: {
    plan: (plan, kernel) => (suitsDecoding(kernel) ? planDecode : planForward)(plan, kernel),
    features: [...ATTENTION_FEATURES, 'max', 'sum'],
  },
  attentionGradient: { plan: planGradient, features: ATTENTION_FEATURES },
  pagedAttention: { plan: planPaged, suits: suitsPaged, features: ['queryStarts', 'queryEnds', 'softcap', 'window'] },
  topK: { plan: planTopK, suits: suitsTopK, features: ['descending'] },
  choice: { plan: planChoice, features: ['draws', 'scale', 'firstKey', 'secondKey', 'topP'] },
};

export const OFFERS = offersOf(KINDS);

function implementationOf({ kind }: Kernel) {
  return KINDS[kind] as Implementation<Kernel>;
}

export function supportsKernel(kernel: Kernel): boolean {
  return implementationOf(kernel).suits?.(kernel) ?? true;
}

export function planKernel(kernel: Kernel, threads: number): Plan {
  const plan = new Plan(threads);
  implementationOf(kernel).plan(plan, bindOperands(kernel));
  return plan;
}
