import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';

/** A model that reads one text and writes another. */
export interface Seq2SeqModel extends Module {
  readonly device: Device;
  readonly vocabSize: number;
  /** int32 `[batch, sequence]` and `[batch, written]` to logits `[batch, written, vocabSize]`. */
  forward(ids: Tensor, decoderIds: Tensor): Tensor;
}
