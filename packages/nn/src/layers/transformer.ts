import { ArgumentError, gelu, relu, scope, type Tensor } from '@tensorloom/core';
import { checkChance } from '@tensorloom/core/fused';
import { checkEach, checkOptions, describe, OPTIONS, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { checkMaskAxes } from '../attention.js';
import { undoOnFailure } from '../cache/kv-cache.js';
import { Module } from '../module.js';
import { Dropout } from './dropout.js';
import { LayerNorm } from './layer-norm.js';
import { Linear } from './linear.js';
import { type CachedAttentionOptions, MultiHeadAttention, type SelfAttentionOptions } from './multi-head-attention.js';
import { checkEps } from './normalized-shape.js';

type Transform = (x: Tensor) => Tensor;

/** Options of {@link TransformerEncoderLayer} and {@link TransformerDecoderLayer}. */
export interface TransformerLayerOptions extends SelfAttentionOptions {
  /** Default: 2048. */
  dimFeedforward?: number;
  /** Default: `'relu'`. */
  activation?: 'relu' | 'gelu' | Transform;
  /** Default: 1e-5. */
  layerNormEps?: number;
  /** Whether each norm comes before its block, not after the residual sum. Default: `false`. */
  normFirst?: boolean;
}

/** Options of {@link TransformerDecoderLayer.forward}. Those of attention, and the cache, are the self-attention's. */
export interface DecodeOptions extends CachedAttentionOptions {
  /** Broadcasts to `[batch, heads, queries, memory's positions]`. It is read as `mask` is. */
  memoryMask?: Tensor | null;
  /** int32 `[batch]`: how many of the memory's positions count. */
  memoryKeyLengths?: Tensor | null;
}

/** A branch whose output is added to its input, and the norm that goes with it. */
type Block = readonly [norm: LayerNorm, branch: Transform];

abstract class TransformerLayer extends Module {
  readonly self_attn: MultiHeadAttention;
  readonly linear1: Linear;
  readonly dropout: Dropout;
  readonly linear2: Linear;
  readonly norm1: LayerNorm;
  readonly norm2: LayerNorm;
  readonly #name: string;
  readonly #activation: Transform;
  readonly #normFirst: boolean;

  constructor(name: string, dModel: number, nhead: number, options: TransformerLayerOptions) {
    super();
    const { hidden, activation, normFirst, forAttention, forLinear, forNorm } = settingsOf(name, options);
    checkEach(name, RULES.count, { dModel, nhead, dimFeedforward: hidden });
    this.#name = name;
    this.#activation = activation;
    this.#normFirst = normFirst;
    try {
      this.self_attn = new MultiHeadAttention(dModel, nhead, { ...forAttention, rope: options.rope });
      this.linear1 = new Linear(dModel, hidden, forLinear);
      this.dropout = new Dropout(forAttention.dropout);
      this.linear2 = new Linear(hidden, dModel, forLinear);
      this.norm1 = new LayerNorm(dModel, forNorm);
      this.norm2 = new LayerNorm(dModel, forNorm);
    } catch (error) {
      super.dispose();
      throw error;
    }
  }

  /** Runs self-attention, then the blocks `between`, and then the feed-forward network with `lastNorm`. */
  protected runBlocks(x: Tensor, options: CachedAttentionOptions, between: Block[], lastNorm: LayerNorm): Tensor {
    checkEach(this.#name, TENSOR, { x });
    checkEach(this.#name, OPTIONS, { options });
    const misplaced = ['key', 'value', 'needWeights', 'averageAttnWeights'].find((name) => name in options);
    if (misplaced) throw new ArgumentError(`${this.#name}: '${misplaced}' is an option of MultiHeadAttention alone`);
    checkMaskAxes(this.#name, 'mask', options.mask, [x]);

    const { self_attn, linear1, dropout, linear2 } = this;
    const blocks: Block[] = [
      [this.norm1, (y) => self_attn.forward(y, options)],
      ...between,
      [lastNorm, (y) => linear2.forward(dropout.forward(this.#activation(linear1.forward(y))))],
    ];
    const through = (y: Tensor, [norm, branch]: Block) =>
      scope(() => {
        const sum = y.add(dropout.forward(branch(this.#normFirst ? norm.forward(y) : y)));
        return this.#normFirst ? sum : norm.forward(sum);
      });
    return scope(() => undoOnFailure(options.cache, () => blocks.reduce(through, x)));
  }
}

/** Self-attention and then a feed-forward network, each with a residual sum and a norm, as in PyTorch. */
export class TransformerEncoderLayer extends TransformerLayer {
  constructor(dModel: number, nhead: number, options: TransformerLayerOptions = {}) {
    super('TransformerEncoderLayer', dModel, nhead, options);
  }

  /** Keeps the shape of `x`, `[batch, sequence, dModel]` or `[sequence, dModel]`. */
  forward(x: Tensor, options: CachedAttentionOptions = {}): Tensor {
    return this.runBlocks(x, options, [], this.norm2);
  }
}

const DECODER = 'TransformerDecoderLayer';

/** As {@link TransformerEncoderLayer}, with attention to a memory between the two. `rope` is the self-attention's alone. */
export class TransformerDecoderLayer extends TransformerLayer {
  readonly multihead_attn: MultiHeadAttention;
  readonly norm3: LayerNorm;

  constructor(dModel: number, nhead: number, options: TransformerLayerOptions = {}) {
    super(DECODER, dModel, nhead, options);
    const { forAttention, forNorm } = settingsOf(DECODER, options);
    try {
      this.multihead_attn = new MultiHeadAttention(dModel, nhead, forAttention);
      this.norm3 = new LayerNorm(dModel, forNorm);
    } catch (error) {
      super.dispose();
      throw error;
    }
  }

  /** Keeps the shape of `x`. It and `memory` are `[batch, sequence, dModel]`, each of its own sequence, or lack the batch. */
  forward(x: Tensor, memory: Tensor, options: DecodeOptions = {}): Tensor {
    checkEach(DECODER, TENSOR, { x, memory });
    checkEach(DECODER, OPTIONS, { options });
    const { memoryMask: mask, memoryKeyLengths: keyLengths, ...own } = options;
    checkMaskAxes(DECODER, 'memoryMask', mask, [x]);
    const recall: Transform = (y) => this.multihead_attn.forward(y, { key: memory, mask, keyLengths });
    return this.runBlocks(x, own, [[this.norm2, recall]], this.norm3);
  }

  /** In PyTorch's order. */
  protected override members(): Iterable<[string, unknown]> {
    return new Map([['self_attn', this.self_attn], ['multihead_attn', this.multihead_attn], ...super.members()]);
  }
}

/** Checks a layer's options, and deals them out to its parts. */
function settingsOf(layer: string, options: TransformerLayerOptions) {
  const own = ['dimFeedforward', 'dropout', 'activation', 'layerNormEps', 'batchFirst', 'normFirst', 'bias'] as const;
  checkOptions(layer, options, [...own, 'numKvHeads', 'rope', 'dtype', 'device', 'initialize']);
  const { dimFeedforward = 2048, dropout = 0.1, activation = 'relu', layerNormEps = 1e-5, normFirst = false } = options;
  const { batchFirst, numKvHeads, bias, dtype, device, initialize } = options;
  const forLinear = { bias, dtype, device, initialize };
  return {
    hidden: dimFeedforward,
    activation: checkActivation(layer, activation),
    normFirst,
    forLinear,
    forNorm: { ...forLinear, eps: checkEps(`${layer} (layerNormEps)`, layerNormEps) },
    forAttention: { ...forLinear, dropout: checkChance(layer, 'dropout', dropout), batchFirst, numKvHeads },
  };
}

function checkActivation(layer: string, activation: unknown): Transform {
  if (typeof activation === 'function') return activation as Transform;
  if (activation === 'relu' || activation === 'gelu') return { relu, gelu }[activation];
  throw new ArgumentError(`${layer}: activation must be 'relu', 'gelu' or a function, but is ${describe(activation)}`);
}
