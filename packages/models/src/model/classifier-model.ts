import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';
import type { EncoderModel, EncoderOptions } from './encoder-model.js';

/** What a head scores: a whole text, each token, or each token as the start and as the end of an answer. */
export type Head = 'sequence' | 'token' | 'span';

/** An encoder with a task's head. */
export interface ClassifierModel extends Module {
  readonly device: Device;
  readonly vocabSize: number;
  /** The most positions that it can attend to. */
  readonly contextLength: number;
  readonly head: Head;
  /** The name of each logit. A span's are `'start'` and `'end'`. */
  readonly labels: readonly string[];
  /** The model under the head. It shares its weights, and is freed with the whole. */
  readonly encoder?: EncoderModel;
  /** int32 `[batch, sequence]` to logits: `[batch, labels]` from a sequence's head, and otherwise `[batch, sequence, labels]`. */
  forward(ids: Tensor, options?: EncoderOptions): Tensor;
}
