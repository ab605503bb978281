import type { DType } from '../../data/dtype.js';
import type { Addressing, Layout } from '../../data/layout.js';
import { ATTENTION_LOOPS, ATTENTION_MATRICES, type AttentionLoop } from '../../kernel/attention.js';
import type { AttentionGradientKernel, AttentionKernel } from '../../kernel/fused-kernels.js';
import { defineKind } from '../../kernel/kinds.js';
import { blankValue, type Value } from '../../tensor/storage.js';
import type { Tensor } from '../../tensor/tensor.js';
import { attendByBlocks } from './attention-blocks.js';
import { rowNumbers } from './attention-dropout.js';
import type { AttentionProblem } from './attention-problem.js';
import { defineFused, type LaidOut, launchFused } from './run.js';

const SCALARS = ['scale', 'softcap?', 'rowSeed?', 'keySeed?', 'leastKept?', 'gain?'];
const OPTIONS = ['causal', 'window'];

/** The loops along an operand's last two axes. Those that are not here lie like the result. */
type Matrices = Readonly<Record<string, readonly [rows: AttentionLoop, columns: AttentionLoop]>>;
const MATRICES: Matrices = { ...ATTENTION_MATRICES, mask: ['queries', 'keys'] };

/** What the forward and the backward kernels share. */
function layOutWith(
  problem: AttentionProblem,
  outputs: LaidOut<AttentionKernel>['outputs'],
  matrices = MATRICES,
): LaidOut<AttentionKernel> {
  const { heads, queries, keys, dim, valueDim, q, k, v, mask, keyLengths, causal, window, scale, softcap, dropout } =
    problem;
  const shape = [...heads, queries, keys, dim, valueDim];
  const place = (layout: Layout, name = 'y'): Addressing => {
    const matrix = matrices[name] ?? matrices.cotangent;
    const strides = shape.map(() => 0);
    const firstOfMatrix = layout.shape.length - 2;
    for (let axis = 0; axis < layout.shape.length; axis++) {
      const loop = axis < firstOfMatrix ? axis - firstOfMatrix : ATTENTION_LOOPS.indexOf(matrix[axis - firstOfMatrix]);
      if (layout.shape[axis] !== 1) strides[heads.length + loop] = layout.strides[axis];
    }
    return { strides, offset: layout.offset };
  };
  return {
    loops: { shape, place, positions: dropout && [place(rowNumbers(heads, queries))] },
    settings: { causal, window },
    inputs: { q: q.value, k: k.value, v: v.value, mask: mask?.value, keyLengths: keyLengths?.value },
    outputs,
    scalars: Object.assign({ scale, softcap: softcap > 0 ? softcap : undefined }, dropout),
  };
}

interface Forward {
  readonly problem: AttentionProblem;
  readonly dtype: DType;
  /** Whether each query's max and sum follow the result. */
  readonly withStatistics: boolean;
}

export const runAttention = /* @__PURE__ */ defineFused<AttentionKernel, Forward>({
  name: 'attention',
  loops: ATTENTION_LOOPS,
  inputs: ['q', 'k', 'v', 'mask?', 'keyLengths?'],
  outputs: ['y', 'max?', 'sum?'],
  scalars: SCALARS,
  options: OPTIONS,
  layOut({ problem, dtype, withStatistics }) {
    const { q, heads, queries, valueDim } = problem;
    const blank = (columns: number) => blankValue(q.device, dtype, [...heads, queries, columns]);
    const y = blank(valueDim);
    return layOutWith(problem, withStatistics ? { y, max: blank(1), sum: blank(1) } : { y });
  },
  decompose({ problem, dtype, withStatistics }) {
    const { output, max, sum } = attendByBlocks(problem, dtype);
    return withStatistics ? [output, max, sum] : [output];
  },
});

/** Its decomposition is `gradientsByBlocks`, which gives all the gradients that have no kernel in one pass. */
const GRADIENT = /* @__PURE__ */ defineKind<AttentionGradientKernel>({
  name: 'attentionGradient',
  loops: ATTENTION_LOOPS,
  inputs: ['q', 'k', 'v', 'mask?', 'keyLengths?', 'cotangent', 'summary'],
  outputs: ['gradient', 'valueGradient?'],
  scalars: SCALARS,
  options: OPTIONS,
});

/** Fills the gradient `of` one input, and with k's perhaps v's too, if the backend has such a kernel. */
export function launchGradient(
  problem: AttentionProblem,
  of: AttentionGradientKernel['of'],
  { cotangent, summary }: Record<'cotangent' | 'summary', Value>,
  [gradient, valueGradient]: readonly Value[],
): Tensor[] | undefined {
  const matrices = { ...MATRICES, gradient: MATRICES[of], valueGradient: MATRICES.v };
  const shared = layOutWith(problem, { gradient, valueGradient }, matrices);
  const [settings, inputs] = [
    { ...shared.settings, of },
    { ...shared.inputs, cotangent, summary },
  ];
  return launchFused(GRADIENT, { ...shared, settings, inputs });
}
