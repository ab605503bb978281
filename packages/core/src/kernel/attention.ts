import { sizeOf } from '../data/shape.js';
import type { AttentionLoops } from './fused-kernels.js';

// What the kernels of attention and its gradient mean, for core and for every backend that has them.

/** The loops that follow those over the heads. */
export const ATTENTION_LOOPS = ['queries', 'keys', 'dim', 'valueDim'] as const;

/** One of those loops. */
export type AttentionLoop = (typeof ATTENTION_LOOPS)[number];

/** The loops along the rows and the columns of each operand that is a matrix. */
export const ATTENTION_MATRICES = {
  q: ['queries', 'dim'],
  k: ['keys', 'dim'],
  v: ['keys', 'valueDim'],
  cotangent: ['queries', 'valueDim'],
} as const;

/** The place of each of attention's loops in a nest of so many. */
export function attentionAxes(rank: number): Record<AttentionLoop, number> {
  return { queries: rank - 4, keys: rank - 3, dim: rank - 2, valueDim: rank - 1 };
}

/** The length of each loop, and the number of heads in the whole batch. */
export function attentionSizes({ shape }: AttentionLoops): Record<AttentionLoop | 'heads', number> {
  const [queries, keys, dim, valueDim] = shape.slice(-ATTENTION_LOOPS.length);
  return { heads: sizeOf(shape.slice(0, -ATTENTION_LOOPS.length)), queries, keys, dim, valueDim };
}

/** Which rules are in force. It has no sizes, so that code which is specialised on it serves them all. */
export interface AttentionRules {
  readonly hasMask: boolean;
  readonly hasKeyLengths: boolean;
  readonly hasSoftcap: boolean;
  readonly hasDropout: boolean;
  readonly hasWindow: boolean;
  readonly causal: AttentionLoops['causal'];
}

/** The rules that a kernel's operands, scalars and options put in force. */
export function attentionRules({ inputs, scalarNames, window, causal }: AttentionLoops): AttentionRules {
  return {
    hasMask: inputs.some(({ name }) => name === 'mask'),
    hasKeyLengths: inputs.some(({ name }) => name === 'keyLengths'),
    hasSoftcap: scalarNames.includes('softcap'),
    hasDropout: scalarNames.includes('gain'),
    hasWindow: window > 0,
    causal,
  };
}

/** How many keys a causal query sees. A window that is absent or endless is as long as can matter, so it fits an integer. */
export function attentionWindow(kernel: AttentionLoops): number {
  const { queries, keys } = attentionSizes(kernel);
  return Math.min(kernel.window || Infinity, queries + keys);
}

/** Dropout compares so many of a hash's highest bits with `leastKept`. */
export const DROPOUT_BITS = 24;
