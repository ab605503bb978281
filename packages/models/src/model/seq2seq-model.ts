import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';
import type { EncoderOptions } from './encoder-model.js';
import type { GenerationConfig } from './generation-config.js';
import type { LanguageModel } from './language-model.js';
import type { SamplingConfig } from './sampling-config.js';

/** Options of {@link Seq2SeqModel.forward}. They say where the input has padding. */
export type Seq2SeqOptions = Pick<EncoderOptions, 'attentionMask' | 'keyLengths'>;

/** A model that reads one text and writes another. `generate` runs any module that has these members. */
export interface Seq2SeqModel extends Module {
  readonly device: Device;
  readonly vocabSize: number;
  /** The most tokens that its input can have, and likewise what it writes, with the start token. */
  readonly contextLength: number;
  /** The id that comes before all that it writes. */
  readonly startToken: number;
  /** The ids that end what it writes. */
  readonly stopTokens: readonly number[];
  /** The most tokens that `generate` yields when it is given no `maxTokens`. */
  readonly defaultMaxTokens: number;
  /** What its folder says of the tokens that may come, for `generate` to honour. */
  readonly generationConfig?: GenerationConfig;
  /** How its folder says to sample. */
  readonly samplingConfig?: SamplingConfig;
  /** int32 `[batch, sequence]` and `[batch, written]` to logits `[batch, written, vocabSize]`. */
  forward(ids: Tensor, decoderIds: Tensor, options?: Seq2SeqOptions): Tensor;
  /** int32 `[batch, sequence]` to the encoder's output, `[batch, sequence, width]`. */
  encode(ids: Tensor, options?: Seq2SeqOptions): Tensor;
  /**
   * Gives the language model of what is written for this input. It holds the input's keys and values for cross-attention,
   * and only borrows the weights. The caller disposes it.
   */
  read(ids: Tensor, options?: Seq2SeqOptions): LanguageModel;
}
