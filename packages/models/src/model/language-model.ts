import type { Device, Tensor } from '@tensorloom/core';
import type { KVCache, Module } from '@tensorloom/nn';
import type { GenerationConfig } from './generation-config.js';

/** What a layer gives to its causal attention. The tensors end with the callback, unless it `keep`s what it makes of them. */
export interface AttentionInputs {
  /** `[batch, heads, sequence, headDim]`, with positions applied. */
  q: Tensor;
  /** `[batch, kvHeads, sequence, headDim]`, of these ids alone, whatever a cache holds. */
  k: Tensor;
  /** As `k`. */
  v: Tensor;
  scale: number;
}

/** Options of {@link LanguageModel.forward}. */
export interface ForwardOptions {
  /** From `createCache`. The ids then follow the positions that it holds, and are added to it. */
  cache?: readonly KVCache[];
  /** Computes the logits of the last position alone, `[batch, 1, vocabSize]`. */
  lastOnly?: boolean;
  /** Is called by each layer in turn, for looking at what the model attends to. */
  onAttention?: (inputs: AttentionInputs) => void;
}

/** A model that predicts the next token. `generate` runs any module that has these members. */
export interface LanguageModel extends Module {
  readonly device: Device;
  readonly vocabSize: number;
  /** The most positions that it can attend to. */
  readonly contextLength: number;
  /** The ids that end a text. */
  readonly stopTokens: readonly number[];
  /** What its folder says of the tokens that may come, for `generate` to honour. */
  readonly generationConfig?: GenerationConfig;
  /** int32 `[batch, sequence]` to logits `[batch, sequence, vocabSize]`. */
  forward(ids: Tensor, options?: ForwardOptions): Tensor;
  /** An empty cache for each layer, which the caller disposes. Defaults: a batch of 1, and the whole context. */
  createCache(options?: { batch?: number; maxLength?: number }): KVCache[];
}
