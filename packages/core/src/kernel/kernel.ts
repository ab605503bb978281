import { type DType, type ScalarType, scalarTypeOf } from '../data/dtype.js';
import type { Addressing } from '../data/layout.js';
import type { Shape } from '../data/shape.js';
import type { Expression } from './expression.js';

/** A buffer as a kernel sees it: its element type, and which element belongs to each step of the loops. */
export interface Operand extends Addressing {
  readonly dtype: DType;
}

/**
 * Every kernel is a nest of loops. `shape` gives their lengths, outermost first and none of them zero, and each
 * operand has one stride per loop: zero for a loop that it does not depend on. Views and broadcasting are nothing but
 * strides. Kernels are plain data, so they can be cache keys and cross into a worker.
 */
export interface LoopNest {
  readonly shape: Shape;
  readonly inputs: readonly Operand[];
  readonly outputs: readonly Operand[];
  /** Counters that expressions can read: addresses with no buffer behind them. */
  readonly positions?: readonly Addressing[];
  /** The output's buffer holds values that must survive wherever the kernel does not write. */
  readonly inPlace?: boolean;
}

/** `output = body(inputs)` at every step. */
export interface MapKernel extends LoopNest {
  readonly kind: 'map';
  readonly body: Expression;
}

/** NaN passes through `max` and `min`, and wins `argMax` and `argMin`, whose ties go to the lowest index. */
export type Reduction = 'sum' | 'prod' | 'max' | 'min' | 'argMax' | 'argMin';

/**
 * `output = epilogue(reduction of prologue(inputs) over the last reducedAxes loops)`.
 * An arg-reduction yields the step's row-major index within those loops, as an int32.
 */
export interface ReduceKernel extends LoopNest {
  readonly kind: 'reduce';
  readonly reduction: Reduction;
  readonly reducedAxes: number;
  readonly prologue: Expression;
  readonly epilogue: Expression;
}

/** Loops `[...batch, m, n, k]`: `output = epilogue(Σ over k of inputs[0] · inputs[1])`, summed in `type` or wider. */
export interface MatmulKernel extends LoopNest {
  readonly kind: 'matmul';
  readonly type: ScalarType;
  readonly epilogue: Expression;
}

/** The running sum of the input along the last loop. */
export interface ScanKernel extends LoopNest {
  readonly kind: 'scan';
}

/** The int32 indices that put the input in order along the last loop. Stable, with NaN as the largest value. */
export interface SortKernel extends LoopNest {
  readonly kind: 'sort';
  readonly descending: boolean;
}

/** An axis that the int32 values of `inputs[1]` pick from. A negative index counts from its end. */
export interface IndexedAxis {
  readonly length: number;
  readonly stride: number;
}

/** Copies `inputs[0]`, moved along `indexed`, to the output. An index out of range gives NaN, or 0 for integers. */
export interface GatherKernel extends LoopNest {
  readonly kind: 'gather';
  readonly indexed: IndexedAxis;
}

/**
 * Writes `inputs[0]` to the output, moved along `indexed`. An index out of range writes nothing. `'add'` may hit an
 * element many times and only comes with dtypes of four bytes or more; `'replace'` hits each at most once.
 */
export interface ScatterKernel extends LoopNest {
  readonly kind: 'scatter';
  readonly indexed: IndexedAxis;
  readonly combine: 'add' | 'replace';
}

/** The kernels that every backend runs. */
export type PrimitiveKernel =
  MapKernel | ReduceKernel | MatmulKernel | ScanKernel | SortKernel | GatherKernel | ScatterKernel;

/** Softmax, or its logarithm, along the last loop. */
export interface SoftmaxKernel extends LoopNest {
  readonly kind: 'softmax';
  readonly log: boolean;
}

/**
 * Layer norm along the last loop, or RMS norm if not `centered`. The inputs are x, then the weight and the bias if
 * there are any. The scalars are `[eps]`.
 */
export interface NormKernel extends LoopNest {
  readonly kind: 'norm';
  readonly centered: boolean;
  readonly hasWeight: boolean;
  readonly hasBias: boolean;
}

/** The gradient of a `softmax` kernel's input. The inputs are its output and the cotangent. */
export interface SoftmaxGradientKernel extends LoopNest {
  readonly kind: 'softmaxGradient';
  readonly log: boolean;
}

/**
 * Summarises each row of x, the one input: from the output's address on, it writes 1 / √(variance + eps), and then the mean
 * if `centered`. The scalars are `[eps]`.
 */
export interface NormStatisticsKernel extends LoopNest {
  readonly kind: 'normStatistics';
  readonly centered: boolean;
}

/** The gradient of a norm's x. The inputs are x, the cotangent, the weight if there is one, and each of the statistics. */
export interface NormGradientKernel extends LoopNest {
  readonly kind: 'normGradient';
  readonly centered: boolean;
  readonly hasWeight: boolean;
}

/**
 * Summarises each row of logits: from the output's address on, it writes the loss, the share, the peak, and the total of
 * exp(logit − peak). The share is the weight of the row's class. It and the loss are 0 for an id that is ignored, and NaN for
 * any other that is no class. The inputs are the logits, the int32 ids, and the classes' weights if there are any. The
 * scalars are `[ignoreIndex, smoothing]`.
 */
export interface CrossEntropyKernel extends LoopNest {
  readonly kind: 'crossEntropy';
  readonly hasWeight: boolean;
  readonly hasSmoothing: boolean;
}

/**
 * The gradient of the logits. The inputs are the logits; each row's id, cotangent, share, peak and total; and the weights, which
 * only come with smoothing. An ignored row's cotangent counts as 0. The scalars are `[ignoreIndex, smoothing]`.
 */
export interface CrossEntropyGradientKernel extends Omit<CrossEntropyKernel, 'kind'> {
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
 * Loops `[...heads, queries, keys, dim, valueDim]`. The inputs are q, k and v, then the mask and the key lengths if
 * there are any. The scalars are `[scale, softcap]`.
 *
 * The mask is bool or a float, and hides a key by false or by -∞. A hidden pair of query and key is left out of every sum,
 * whatever their rows hold: a weight of zero is not enough, since zero times NaN is NaN.
 *
 * With dropout they go on with `[rowSeed, keySeed, leastKept, gain]`, and the one position numbers the rows. A weight is
 * multiplied by `gain` if `scramble(scramble(row ^ rowSeed) + scramble(key ^ keySeed)) >>> 8` is at least `leastKept`, and by
 * zero otherwise. All of that is in uint32s, and `scramble` is the hash in `ops/random.ts`.
 */
export interface AttentionLoops extends LoopNest {
  readonly hasMask: boolean;
  readonly hasKeyLengths: boolean;
  readonly hasSoftcap: boolean;
  readonly hasDropout: boolean;
  /** With `'bottomRight'`, query i is at key i + keys - queries. With lengths, that is i + max(0, length - queries). */
  readonly causal: 'none' | 'topLeft' | 'bottomRight';
  /** How many keys a query sees, its own position included; 0 for no limit. */
  readonly window: number;
}

/**
 * Under `grad` it has two more outputs, with one element for each query: a peak, which is a score at or a little below the
 * largest, and the total of exp(score - peak). If the query sees no key, that is zero.
 */
export interface AttentionKernel extends AttentionLoops {
  readonly kind: 'attention';
}

/**
 * The gradient of q, k or v, for each head by itself. Two more inputs come last: the cotangent, and each query's summary. That
 * is the first of four aligned elements: its peak, the inverse of its total or zero, and its output times its cotangent, summed.
 */
export interface AttentionGradientKernel extends AttentionLoops {
  readonly kind: 'attentionGradient';
  readonly of: 'q' | 'k' | 'v';
}

/**
 * Loops `[m, n, groups, words, slots, 2]`: `output = epilogue(Σ over groups, words and slots of x · weight)`, summed in `type`
 * or wider. Those three loops run along one axis of x. The inputs are x, the codes and the ranges, and then what the epilogue
 * reads. A uint32 holds `slots` codes, the first in its lowest bits. The last loop leads from the low of a range to its high,
 * and a weight is low + code · (high − low) / the largest code.
 */
export interface QuantizedMatmulKernel extends LoopNest {
  readonly kind: 'quantizedMatmul';
  readonly type: ScalarType;
  readonly epilogue: Expression;
}

/** The kernels that a backend may offer through `supports`. Core has a spelling in primitives for each. */
export type FusedKernel = RowKernel | AttentionKernel | AttentionGradientKernel | QuantizedMatmulKernel;

/** A kernel made with `defineKernel`. It has no loops: its operands are dense, and `code` says the rest. */
export interface CustomKernel extends LoopNest {
  readonly kind: 'custom';
  readonly name: string;
  /** Tells apart definitions whose `code` is not plain data. */
  readonly id: number;
  readonly inputShapes: readonly Shape[];
  readonly outputShapes: readonly Shape[];
  /** The names of the launch's scalars. */
  readonly paramNames: readonly string[];
  /** What the backend's own `KernelImplementation` returned from `specialize`. */
  readonly code: unknown;
}

/** One unit of work for a backend. */
export type Kernel = PrimitiveKernel | FusedKernel | CustomKernel;

/** The kernel that copies one dense buffer to another. */
export function copyKernel(dtype: DType, length: number): MapKernel {
  const operand: Operand = { dtype, strides: [1], offset: 0 };
  const body: Expression = [{ op: 'input', type: scalarTypeOf(dtype), index: 0 }];
  return { kind: 'map', shape: [length], inputs: [operand], outputs: [operand], body };
}
