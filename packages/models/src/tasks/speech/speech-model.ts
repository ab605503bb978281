import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';
import type { DecoderModel } from '../../model/language-model.js';
import type { MelSettings } from './log-mel.js';
import type { SpecialTokens } from './special-tokens.js';

/** A model that hears a window of sound and predicts its text. `transcribe` runs it. */
export interface SpeechModel extends Module {
  readonly device: Device;
  readonly melSettings: MelSettings;
  readonly specialTokens: SpecialTokens;
  /** Features `[batch, mels, windowFrames]` and int32 ids `[batch, sequence]` to logits `[batch, sequence, vocabSize]`. */
  forward(features: Tensor, ids: Tensor): Tensor;
  /** Features to the encoder's output, `[batch, windowFrames / 2, width]`. */
  encode(features: Tensor): Tensor;
  /**
   * Gives the language model of what is said in these features. It holds their keys and values for cross-attention, and
   * only borrows the weights. The caller disposes it.
   */
  listen(features: Tensor): DecoderModel;
}
