import type { PagedAttentionKernel } from '../../kernel/fused-kernels.js';
import { PAGED_LOOPS, type PagedLoop } from '../../kernel/paging.js';
import { scope } from '../../tensor/scope.js';
import { blankValue } from '../../tensor/storage.js';
import { refuseGradient } from '../../tensor/tape.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkPagedAttention, OP, type PagedAttentionOptions, type PagedProblem } from './paged-problem.js';
import { attendByTiles } from './paged-tiles.js';
import { defineFused } from './run.js';

/**
 * Causal attention for a batch of sequences of any lengths, whose keys and values lie in pages of one pool. `q` is
 * `[tokens, heads, dim]`, as is the result. `keys` and `values` are `[kvHeads, pages, pageSize, dim]`, and `pageSize` is a power of
 * two. What a query does not see may hold anything. A token that sees no key, or belongs to no sequence, gives zeros. It has no gradient.
 */
export function pagedAttention(q: Tensor, keys: Tensor, values: Tensor, options: PagedAttentionOptions): Tensor {
  return scope(() => {
    const [y] = runPagedAttention(checkPagedAttention(q, keys, values, options));
    const reason = `${OP} has no gradient; train with flashAttention, or use stopGradient`;
    refuseGradient([q.value, keys.value, values.value], [y.value], reason);
    return y;
  });
}

/** The loop along each axis of each operand. An axis of heads runs along `group`, and along `kvHeads` in steps of a group. */
const AXES: Readonly<Record<string, readonly PagedLoop[]>> = {
  q: ['tokens', 'group', 'dim'],
  k: ['kvHeads', 'pages', 'slots', 'dim'],
  v: ['kvHeads', 'pages', 'slots', 'valueDim'],
  pageTable: ['sequences', 'entries'],
  keyLengths: ['sequences'],
  queryStarts: ['sequences'],
  queryEnds: ['sequences'],
  y: ['tokens', 'group', 'valueDim'],
};

const runPagedAttention = /* @__PURE__ */ defineFused<PagedAttentionKernel, PagedProblem>({
  name: OP,
  loops: PAGED_LOOPS,
  inputs: ['q', 'k', 'v', 'pageTable', 'keyLengths', 'queryStarts?', 'queryEnds?'],
  outputs: ['y'],
  scalars: ['scale', 'softcap?'],
  options: ['window'],
  merge: (kernel) => kernel,
  folds: {
    group: ['k', 'v', 'pageTable', 'keyLengths', 'queryStarts', 'queryEnds'],
    kvHeads: ['pageTable', 'keyLengths', 'queryStarts', 'queryEnds'],
  },
  layOut({ sizes, dtype, q, k, v, pageTable, keyLengths, queryStarts, queryEnds, scale, softcap, window }) {
    return {
      settings: { window },
      loops: {
        shape: PAGED_LOOPS.map((loop) => sizes[loop]),
        place({ strides, offset }, name = 'y') {
          const along = (loop: PagedLoop) => strides[AXES[name].indexOf(loop)] ?? 0;
          const strideOf = (loop: PagedLoop) => along(loop) + (loop === 'kvHeads' ? along('group') * sizes.group : 0);
          return { strides: PAGED_LOOPS.map((loop) => (sizes[loop] === 1 ? 0 : strideOf(loop))), offset };
        },
      },
      inputs: {
        q: q.value,
        k: k.value,
        v: v.value,
        pageTable: pageTable.value,
        keyLengths: keyLengths.value,
        queryStarts: queryStarts?.value,
        queryEnds: queryEnds?.value,
      },
      outputs: { y: blankValue(q.device, dtype, q.shape.with(2, sizes.valueDim)) },
      scalars: { scale, softcap: softcap > 0 ? softcap : undefined },
    };
  },
  decompose: (problem) => [attendByTiles(problem)],
});
