// What a row of the benchmark is. It is plain data, so that it can travel to any process in any language.

export type Shape = readonly number[];
export type DType = 'float32' | 'float16';

/** `value = op(value, operand)`, where `value` starts as the first input. */
export interface ChainStep {
  readonly op: 'add' | 'sub' | 'mul' | 'maximum' | 'minimum';
  readonly operand: number | { readonly input: number };
}

export const GROUP_SIZE = 32;

/** Each run of `groupSize` weights in a row has its own scale. */
export interface Quantization {
  readonly bits: 4 | 8;
  readonly groupSize: number;
}

/** A model built like GPT-2, whose weights are in `gpt2.ts`. */
export interface Gpt {
  readonly layers: number;
  readonly width: number;
  readonly heads: number;
  readonly vocabulary: number;
  readonly positions: number;
  readonly eps: number;
}

/** Greedy decoding of `tokens` tokens. */
export interface Decoding extends Gpt {
  readonly kind: 'decoding';
  readonly prompt: readonly number[];
  readonly tokens: number;
  readonly quantize?: 'int8' | 'int4';
}

/** Steps of AdamW on one batch of sequences that fill the model's positions. */
export interface Training extends Gpt {
  readonly kind: 'training';
  readonly batch: number;
  /** Products and attention are in float16, and the weights in float32. */
  readonly precision?: 'mixed';
  readonly optimizer: {
    readonly lr: number;
    readonly betas: readonly [number, number];
    readonly eps: number;
    readonly weightDecay: number;
  };
}

/** From `texts` texts to their vectors, `batch` at a time, with a BERT whose weights are in `minilm.ts`. */
export interface Embedding extends Gpt {
  readonly kind: 'embedding';
  readonly inner: number;
  readonly texts: number;
  /** The lengths of the texts are spread evenly between these, in tokens. */
  readonly shortest: number;
  readonly longest: number;
  readonly batch: number;
}

/** From pixels to logits, with a ResNet of bottleneck blocks whose weights are in `resnet.ts`. */
export interface ResNet {
  readonly kind: 'resnet';
  readonly stem: number;
  readonly widths: readonly number[];
  readonly depths: readonly number[];
  readonly labels: number;
}

/** One run of a model's ONNX file. A BERT's gives the states of its texts, which all have one length. */
export interface OnnxFile {
  readonly kind: 'onnx';
  readonly model: Embedding | ResNet;
}

/** The sizes of a Llama, whose weights are in `llama.ts`. */
export interface Llama {
  readonly name: string;
  readonly width: number;
  readonly inner: number;
  readonly layers: number;
  readonly heads: number;
  readonly keyHeads: number;
  readonly vocabulary: number;
  readonly isTied: boolean;
}

export type GgufType = 'Q4_0' | 'Q4_K';

/** The prompts are requests to an engine, and time runs until the last reply is whole. */
export interface Serving {
  /** How many requests are under way at once. */
  readonly clients: number;
  /** The lengths of the prompts are spread evenly from this to the work's `prompt`. */
  readonly shortest?: number;
  /** So many of each prompt's tokens are the start of an earlier one. */
  readonly cached?: number;
}

/** Loads a Llama from its folder, and continues `batch` prompts of `prompt` tokens by `tokens` more, or learns them. */
export interface LlamaWork {
  readonly kind: 'llama';
  readonly timed: 'loading' | 'firstToken' | 'prompt' | 'decoding' | 'serving' | 'fineTuning';
  readonly model: Llama;
  readonly stored: 'BF16' | 'F16';
  /** It is loaded from a GGUF file whose matrices all have this type, and not from its folder. */
  readonly gguf?: GgufType;
  readonly dtype: DType | 'bfloat16';
  readonly quantize?: Decoding['quantize'];
  readonly batch: number;
  readonly prompt: number;
  readonly tokens: number;
  /** Without it, the work goes through `generate` and no engine. */
  readonly serving?: Serving;
  /** Without it, decoding is greedy. */
  readonly topP?: number;
  /** The optional features of WebGPU that may be used, if not all may. */
  readonly features?: readonly string[];
}

export type Operation =
  | { readonly kind: 'matmul'; readonly transposeRight: boolean }
  /** `x · wᵀ`. */
  | { readonly kind: 'linear'; readonly quantization?: Quantization }
  | { readonly kind: 'add' }
  | { readonly kind: 'chain'; readonly steps: readonly ChainStep[] }
  | { readonly kind: 'sum'; readonly axis: 0 | 1 | null }
  | { readonly kind: 'softmax' }
  | { readonly kind: 'layerNorm'; readonly eps: number }
  | { readonly kind: 'transpose' }
  | { readonly kind: 'cumSum' }
  | { readonly kind: 'sort' }
  /** `x` by a weight, with a padding of 1. The gradients are those of both, from the output's cotangent. */
  | { readonly kind: 'convolution' | 'convolutionGradients' }
  | { readonly kind: 'topK'; readonly k: number }
  /** `rfft` gives the real parts and then the imaginary ones. */
  | { readonly kind: 'solve' | 'cholesky' | 'rfft' }
  /** On `[heads, sequence, dim]`. */
  | { readonly kind: 'attention'; readonly causal: boolean }
  /**
   * One query, `[1, heads, 1, dim]`, on a full cache, `[1, fewer heads, keys, dim]`. With `pageSize` the cache is a pool whose pages
   * are taken in a shuffled order, which leaves the answer the same.
   */
  | { readonly kind: 'cachedAttention'; readonly pageSize?: number }
  /** Causal attention, forward and backward: from `q`, `k`, `v` and the output's cotangent to three gradients. */
  | { readonly kind: 'attentionGradients' }
  /** From a network's two weights and biases, its inputs and its targets, to each example's gradients of the first four. */
  | { readonly kind: 'perExampleGradients' }
  | Decoding
  | Training
  | Embedding
  | ResNet
  | OnnxFile
  | LlamaWork
  /** `x = layerNorm(x · w)`, over and over. Each kernel needs whole rows of the one before, so they cannot merge. */
  | { readonly kind: 'recurrence'; readonly steps: number; readonly eps: number };

/** How a time becomes the figure that is shown. A multiply-add counts as two flops. */
export type Metric =
  | { readonly unit: 'TFLOP/s' | 'GFLOP/s'; readonly flops: number }
  | { readonly unit: 'GB/s'; readonly bytes: number }
  /** A step gives `tokens` of them, or else one. */
  | { readonly unit: 'tokens/s'; readonly tokens?: number }
  | { readonly unit: 'texts/s'; readonly texts: number }
  | { readonly unit: 'µs a call' | 'µs a product' | 'µs a dispatch' | 'ms a call' | 'ms a step' };

export type Threads = 1 | 2;

export const YARDSTICKS = {
  torch: 'PyTorch CUDA',
  llama: 'llama.cpp',
  upload: 'Raw upload',
  baseline: 'Earlier build',
  transformers: 'Transformers.js',
  'transformers-2': 'Transformers.js ×2',
  native: 'Transformers.js, native',
  'native-2': 'Transformers.js, native ×2',
};
export type Yardstick = keyof typeof YARDSTICKS;

export type Target =
  /** `among` has the titles of the peers that count, if not all do. */
  | { readonly kind: 'timesBestPeer'; readonly atLeast: number; readonly among?: readonly string[] }
  /** The first is about rates, of ours on `threads`, and the second about times. */
  | {
      readonly kind: 'timesYardstick';
      readonly yardstick: Yardstick;
      readonly atLeast: number;
      readonly threads?: Threads;
    }
  | { readonly kind: 'withinYardstick'; readonly yardstick: Yardstick; readonly atMost: number }
  | { readonly kind: 'lessMemory'; readonly yardstick: Yardstick }
  | { readonly kind: 'shareOfCopy'; readonly atLeast: number }
  /** These two are about our contender that has this many threads. */
  | { readonly kind: 'timesOneThread'; readonly threads: Threads; readonly atLeast: number }
  | { readonly kind: 'shareOfRead'; readonly threads: Threads; readonly atLeast: number }
  | { readonly kind: 'timesBareDispatch'; readonly atMost: number }
  | { readonly kind: 'timesOurRow'; readonly row: string; readonly atLeast: number }
  | { readonly kind: 'dispatchesPerLayer'; readonly layers: number; readonly atMost: number }
  | { readonly kind: 'noneAfterSecondToken'; readonly count: 'shadersCompiled' | 'copiesOnWrite' | 'grownBytes' }
  | { readonly kind: 'addedMemory'; readonly underMiB: number }
  | { readonly kind: 'peakMemory'; readonly atMostMiB: number }
  /** The row's `memory` has the bytes of the two. */
  | { readonly kind: 'timesFileAndCache'; readonly atMost: number }
  | { readonly kind: 'oneDispatch' }
  | { readonly kind: 'noNewObjects' };

/** Targets compare ours with the peers. A yardstick counts only where a target names it. */
export type Role = 'ours' | 'peer' | 'yardstick';

export interface Workload {
  readonly name: string;
  readonly group: string;
  readonly operation: Operation;
  readonly dtype: DType;
  readonly inputs: readonly Shape[];
  /** Several results count as one, stacked along a first axis. */
  readonly output: Shape;
  /** How many of the output's rows each result has, if they differ. */
  readonly heights?: readonly number[];
  /** How many copies of the inputs the calls take turns on, so that none is still in the cache. */
  readonly copies: number;
  readonly metric: Metric;
  readonly targets: readonly Target[];
  /** Who runs it besides those that its targets name, if not all do. */
  readonly onlyFor?: readonly Role[];
  /** Those that run it though no target names them. */
  readonly yardsticks?: readonly Yardstick[];
  /** Asks for the peak of device memory, less this many bytes. */
  readonly memory?: { readonly beyond: number };
}

export function isFor(
  { onlyFor, targets, yardsticks }: Workload,
  { id, role, title = '' }: { id: string; role: Role; title?: string },
): boolean {
  if (targets.some((target) => 'among' in target && target.among?.includes(title))) return true;
  if (targets.some((target) => 'yardstick' in target && target.yardstick === id)) return true;
  if (yardsticks?.some((yardstick) => yardstick === id)) return true;
  // Of the yardsticks, only PyTorch can do all kinds of work.
  return (role !== 'yardstick' || id === 'torch') && (onlyFor?.includes(role) ?? true);
}

/** The names of the rows that its targets compare with. */
export const comparedRows = ({ targets }: Workload) =>
  targets.flatMap((target) => ('row' in target ? [target.row] : []));

export const sizeOf = (shape: Shape) => shape.reduce((size, length) => size * length, 1);

/** The length of the last axis. A scalar counts as one row of one element. */
export const widthOf = (shape: Shape) => shape.at(-1) ?? 1;

export const bytesOf = (shapes: readonly Shape[], dtype: DType) =>
  shapes.reduce((total, shape) => total + sizeOf(shape), 0) * (dtype === 'float16' ? 2 : 4);

export const show = (shape: Shape) => `[${shape.join(', ')}]`;

export const abbreviate = (dtype: DType) => (dtype === 'float16' ? 'f16' : 'f32');

export const timesBestPeer = (atLeast: number): Target => ({ kind: 'timesBestPeer', atLeast });

export const timesYardstick = (yardstick: Yardstick, atLeast: number): Target => ({
  kind: 'timesYardstick',
  yardstick,
  atLeast,
});

export const withinYardstick = (yardstick: Yardstick, atMost: number): Target => ({
  kind: 'withinYardstick',
  yardstick,
  atMost,
});

export const shareOfCopy = (atLeast: number): Target => ({ kind: 'shareOfCopy', atLeast });
