import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';
import type { SentenceSettings } from './sentence-settings.js';

/** Options of {@link EncoderModel.forward}. The states of padding mean nothing. */
export interface EncoderOptions {
  /** Shaped as the ids: true or 1 at a token, false or 0 at padding. */
  attentionMask?: Tensor | null;
  /** int32 `[batch]`: how many tokens each row has before its padding. Unlike a mask, it lets attention skip the rest. */
  keyLengths?: Tensor | null;
  /** int32, shaped as the ids: which text of a pair each token belongs to. Default: all 0. A model without token types ignores it. */
  tokenTypeIds?: Tensor | null;
}

/** A model that gives each token of a text a vector. `embed` runs any module that has these members. */
export interface EncoderModel extends Module {
  readonly device: Device;
  readonly vocabSize: number;
  /** The most positions that it can attend to. */
  readonly contextLength: number;
  readonly hiddenSize: number;
  /** How its folder says to make one vector of a text. */
  readonly sentenceSettings: SentenceSettings;
  /** int32 `[batch, sequence]` to the last hidden state, `[batch, sequence, hiddenSize]`. */
  forward(ids: Tensor, options?: EncoderOptions): Tensor;
  /** Passes pooled states, float32 `[texts, hiddenSize]`, through the layers that follow the pooling. */
  project?(pooled: Tensor): Tensor;
}
