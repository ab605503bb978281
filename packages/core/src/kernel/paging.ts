import type { Bound } from './derived.js';
import type { AttentionKernel, PagedAttentionKernel } from './fused-kernels.js';
import { withLoops } from './loops.js';

// What lets a backend build paged attention from its kernels for the plain kind.

/** All the loops of paged attention. */
// biome-ignore format: a list of words
export const PAGED_LOOPS = [
  'kvHeads', 'group', 'sequences', 'entries', 'pages', 'tokens', 'slots', 'dim', 'valueDim',
] as const;

/** One of those loops. */
export type PagedLoop = (typeof PAGED_LOOPS)[number];

/** The shape of a paged kernel, or an operand's strides, by the names of the loops. */
export function byPagedLoop(list: readonly number[]): Record<PagedLoop, number> {
  return Object.fromEntries(PAGED_LOOPS.map((loop, axis) => [loop, list[axis]])) as Record<PagedLoop, number>;
}

/**
 * Takes a head's pool as one matrix, in which slot s of page p is row p · step + s, and gives that step. It gives nothing if the
 * keys and values have no such step in common, which takes an unusual view.
 */
export function pageStepOf({ shape, inputs }: PagedAttentionKernel): number | undefined {
  const { pages, slots } = byPagedLoop(shape);
  if (pages === 1 || slots === 1) return slots;
  const [k, v] = inputs.slice(1, 3).map(({ strides }) => byPagedLoop(strides));
  const step = k.pages / k.slots;
  return Number.isInteger(step) && step > 0 && v.pages === step * v.slots ? step : undefined;
}

/**
 * `q`, `k`, `v` and `y` over the loops of plain attention, `[kvHeads, group, tokens, rows, dim, valueDim]`, where the rows are all
 * those of the pool by `pageStepOf`. Which of them a token sees is left to the backend.
 */
export function overWholePool(kernel: Bound<PagedAttentionKernel>, pageStep: number): Bound<AttentionKernel> {
  const { kvHeads, group, tokens, pages, slots, dim, valueDim } = byPagedLoop(kernel.shape);
  const inputs = kernel.inputs.slice(0, 3);
  const nest: Bound<AttentionKernel> = { ...kernel, kind: 'attention', causal: 'bottomRight', inputs };
  return withLoops(nest, [kvHeads, group, tokens, (pages - 1) * pageStep + slots, dim, valueDim], ({ strides }) => {
    const by = byPagedLoop(strides);
    return { strides: [by.kvHeads, by.group, by.tokens, slots > 1 ? by.slots : by.pages, by.dim, by.valueDim] };
  });
}
