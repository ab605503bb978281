import type { ScalarType } from '../data/dtype.js';
import type { Expression } from './expression.js';
import type { LoopNest } from './kernel.js';

// The kinds of kernel that a backend may offer. Operands and scalars go by name, and a `?` marks one that may be absent.

/** What the fused kinds share. */
export interface FusedNest extends LoopNest {
  /** The names of the launch's first scalars. Any others belong to the formulas. */
  readonly scalarNames: readonly string[];
}

/** `y` is the softmax of `x` along the last loop, or its logarithm. */
export interface SoftmaxKernel extends FusedNest {
  readonly kind: 'softmax';
  readonly log: boolean;
}

/** The `gradient` of a softmax's input, from its result `y` and the `cotangent`. */
export interface SoftmaxGradientKernel extends FusedNest {
  readonly kind: 'softmaxGradient';
  readonly log: boolean;
}

/** `y` is the layer norm of `x` along the last loop, or its RMS norm if not `centered`, with `weight?`, `bias?` and `eps`. */
export interface NormKernel extends FusedNest {
  readonly kind: 'norm';
  readonly centered: boolean;
}

/** For each row of `x`: its `scale`, which is 1 / √(variance + `eps`), and its `mean` if `centered`. */
export interface NormStatisticsKernel extends FusedNest {
  readonly kind: 'normStatistics';
  readonly centered: boolean;
}

/** The `gradient` of a norm's input, from `x`, the `cotangent`, the `weight?`, and each row's `scale` and `mean?`. */
export interface NormGradientKernel extends FusedNest {
  readonly kind: 'normGradient';
  readonly centered: boolean;
}

/**
 * From `logits`, int32 `ids` and the classes' `weight?`, for each row: its `loss`, the `rowWeight` of its class, its `max`, and
 * its `sum` of exp(logit − max). The first two are 0 for an id that is `ignoreIndex`, and NaN for any other that is no class.
 * `smoothing?` is the part of each target that is spread over all classes.
 */
export interface CrossEntropyKernel extends FusedNest {
  readonly kind: 'crossEntropy';
}

/**
 * The `gradient` of the `logits`, from each row's `ids`, `cotangent`, `rowWeight`, `max` and `sum`. The classes' `weight?` only
 * comes with `smoothing?`. The cotangent of a row whose id is `ignoreIndex` counts as 0.
 */
export interface CrossEntropyGradientKernel extends FusedNest {
  readonly kind: 'crossEntropyGradient';
}

/** The fused kernels whose last loop runs along a row. */
export type RowKernel =
  | SoftmaxKernel
  | SoftmaxGradientKernel
  | NormKernel
  | NormStatisticsKernel
  | NormGradientKernel
  | CrossEntropyKernel
  | CrossEntropyGradientKernel;

/**
 * Loops `[...heads, queries, keys, dim, valueDim]`, over `q`, `k`, `v`, the `mask?` and the `keyLengths?`, with `scale` and
 * `softcap?`.
 *
 * The mask is bool or a float, and hides a key by false or by -∞. A hidden pair of query and key is left out of every sum,
 * whatever their rows hold: a weight of zero is not enough, since zero times NaN is NaN.
 *
 * Dropout brings `rowSeed?`, `keySeed?`, `leastKept?` and `gain?`, and one position, which numbers the rows. A weight is
 * multiplied by `gain` if `scramble(scramble(row ^ rowSeed) + scramble(key ^ keySeed)) >>> 8` is at least `leastKept`, and by
 * zero otherwise. All of that is in uint32s, and `SCRAMBLE` gives the steps of the hash.
 */
export interface AttentionLoops extends FusedNest {
  /** With `'bottomRight'`, query i is at key i + keys - queries. With lengths, that is i + max(0, length - queries). */
  readonly causal: 'none' | 'topLeft' | 'bottomRight';
  /** How many keys a query sees, its own position included; 0 for no limit. */
  readonly window: number;
}

/**
 * `y` is attention's result. Under `grad` each query also gets its `max?`, which is a score at or a little below the largest,
 * and its `sum?` of exp(score - max). If the query sees no key, that is zero.
 */
export interface AttentionKernel extends AttentionLoops {
  readonly kind: 'attention';
}

/**
 * The `gradient` of q, k or v, for each head by itself, from the `cotangent` and each query's `summary`. That is the first of
 * four aligned elements: its max, the inverse of its sum or zero, and its output times its cotangent, summed. The gradient of k
 * may come with that of v, as `valueGradient?`, since both sum over the same scores.
 */
export interface AttentionGradientKernel extends AttentionLoops {
  readonly kind: 'attentionGradient';
  readonly of: 'q' | 'k' | 'v';
}

/**
 * Loops `[kvHeads, group, sequences, entries, pages, tokens, slots, dim, valueDim]`: `y` is causal attention of `q` over the pools
 * `k` and `v`, with `scale` and `softcap?`. The loops over pages and slots are not walked: a sequence's key number p is in slot
 * p % slots of the page that entry ⌊p / slots⌋ of its `pageTable` names. `slots` is a power of two.
 *
 * A sequence has `keyLengths` keys, and the tokens from its `queryStarts?` up to its `queryEnds?` are its last positions. Those two
 * come together, and one sequence's end is the next one's start. Without them, sequence s has the one token s. A token that sees no
 * key, or belongs to no sequence, gives zeros. All four are int32, and every value of theirs is clamped to the loops.
 */
export interface PagedAttentionKernel extends FusedNest {
  readonly kind: 'pagedAttention';
  /** How many keys a query sees, its own position included; 0 for no limit. */
  readonly window: number;
}

/**
 * Loops `[tokens, slots, n, matrices, k]`: `y = epilogue(Σ over k of x · weight)`, summed in `type` or wider. The loop over matrices is
 * not walked: its step is the int32 in `picks`, clamped. In place of `weight?` and k it may have a packed weight's operands and loops.
 */
export interface GatherMatmulKernel extends FusedNest {
  readonly kind: 'gatherMatmul';
  readonly type: ScalarType;
  /** 1, or 4 for a packed weight. */
  readonly summedLoops: number;
  readonly epilogue: Expression;
}

/**
 * Loops `[m, n, blocks, words, slots, 2]`: `y = epilogue(Σ over blocks, words and slots of x · weight)`, summed in `type` or wider.
 * The weight has `codes`, with `ranges`, or else `scales?` and perhaps `highCodes?` and `multipliers?`. `Packing` says what they mean.
 */
export interface QuantizedMatmulKernel extends FusedNest {
  readonly kind: 'quantizedMatmul';
  readonly type: ScalarType;
  readonly epilogue: Expression;
}

/**
 * The loops and the weight of a `quantizedMatmul`, summed the other way: `gradient = Σ over n of cotangent · weight`, in `type` or
 * wider. `cotangent` lies over the loops as that kernel's `y` does, and `gradient` as its `x`.
 */
export interface QuantizedMatmulGradientKernel extends FusedNest {
  readonly kind: 'quantizedMatmulGradient';
  readonly type: ScalarType;
}

/**
 * Loops `[indices, rows, groups, words, slots, 2]`, whose last four lie over `codes` and `ranges` as in a `quantizedMatmul`. For
 * each of the int32 `indices`, `y` gets the weights of the one row that it picks, and one position numbers the rows. A negative
 * index counts from the end, and one out of range gives NaN.
 */
export interface QuantizedGatherKernel extends FusedNest {
  readonly kind: 'quantizedGather';
}

/** Loops `[...batch, k, row]`: `y` has the int32 indices that a sort of `x` along the row would put first. */
export interface TopKKernel extends FusedNest {
  readonly kind: 'topK';
  readonly descending: boolean;
}

/**
 * Loops `[rows, 2, tokens]`: `y` is the int32 id of the best of a row's `logits`, twice, or -1 and 0 if the largest is not finite.
 *
 * A draw brings `scale?`, `firstKey?` and `secondKey?`. The best is then by (logit − the largest) · scale − log(−log(noise)), where
 * the noise is `scramble(scramble(id ^ firstKey) + secondKey) >>> 8`, or a half if that is 0, times 2⁻²⁴.
 * With a `topP?` below 1, a token only counts if those that a descending sort puts before it have less than that part of the softmax.
 *
 * In place of the scalars, `draws?` gives each row its own. It is the first of six float32s in a row: the scale, or 0 for no
 * draw, then `topP`, and then the high and the low 16 bits of each key, as whole numbers.
 */
export interface ChoiceKernel extends FusedNest {
  readonly kind: 'choice';
}

/**
 * What convolution and its gradient share. A window's tap reads `x` at `row · stride + tapRow · dilation − padding` of the height, and
 * likewise of the width, and reads zero outside. So the last two loops, `[height, width]`, are not walked, and `x` has no stride along
 * the rows, the columns or the taps. `inputs` and `outputs` count the channels of one group. Sums are in the type that `x` loads as, or wider.
 */
export interface ConvolutionLoops extends FusedNest {
  readonly stride: readonly number[];
  readonly dilation: readonly number[];
  /** The zeros before the first row and the first column. */
  readonly padding: readonly number[];
}

/**
 * Loops `[groups, outputs, batch, rows, columns, inputs, tapRows, tapColumns, height, width]`: `y` is the sum over inputs and taps
 * of `weight · x`. The weight is dense along those three loops.
 */
export interface ConvolutionKernel extends ConvolutionLoops {
  readonly kind: 'convolution';
}

/**
 * Loops `[groups, outputs, inputs, tapRows, tapColumns, batch, rows, columns, height, width]`: the weight's `gradient` is the sum over
 * the batch, rows and columns of `cotangent · x`. The gradient of `x` needs no kind, since it is a convolution.
 */
export interface ConvolutionGradientKernel extends ConvolutionLoops {
  readonly kind: 'convolutionGradient';
}

/** The kernels that a backend may offer. Core has a spelling in primitives for each. */
export type FusedKernel =
  | RowKernel
  | AttentionKernel
  | AttentionGradientKernel
  | PagedAttentionKernel
  | GatherMatmulKernel
  | QuantizedMatmulKernel
  | QuantizedMatmulGradientKernel
  | QuantizedGatherKernel
  | ConvolutionKernel
  | ConvolutionGradientKernel
  | TopKKernel
  | ChoiceKernel;
