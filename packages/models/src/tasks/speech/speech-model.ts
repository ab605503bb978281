import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';
import type { DecoderModel } from '../../model/language-model.js';
import type { MelSettings } from './log-mel.js';
import type { SpecialTokens } from './special-tokens.js';

/** How a model's tokens are found in the sound. */
export interface Alignment {
  /** The heads of cross-attention that follow the speech, each as `[layer, head]`. */
  readonly heads: readonly (readonly [layer: number, head: number])[];
  /** Their weights are smoothed by a median over so many of the encoder's positions. */
  readonly filterWidth: number;
}

/** The language model of what is said in a window. */
export interface SpeechDecoder extends DecoderModel {
  /**
   * Where in the window each of the ids `[batch, sequence]` listens, by some heads, each given as `[layer, head]`: float32
   * weights `[batch, heads, sequence, windowFrames / 2]`.
   */
  crossAttention(ids: Tensor, heads: Alignment['heads']): Tensor;
}

/** A model that hears a window of sound and predicts its text. `transcribe` runs it. */
export interface SpeechModel extends Module {
  readonly device: Device;
  readonly melSettings: MelSettings;
  readonly specialTokens: SpecialTokens;
  /** The most tokens that its decoder can attend to. */
  readonly contextLength: number;
  /** Without it, words cannot be timed. */
  readonly alignment?: Alignment;
  /** Features `[batch, mels, windowFrames]` and int32 ids `[batch, sequence]` to logits `[batch, sequence, vocabSize]`. */
  forward(features: Tensor, ids: Tensor): Tensor;
  /** Features to the encoder's output, `[batch, windowFrames / 2, width]`. */
  encode(features: Tensor): Tensor;
  /**
   * Gives the language model of what is said in these features. It holds their keys and values for cross-attention, and
   * only borrows the weights. The caller disposes it.
   */
  listen(features: Tensor): SpeechDecoder;
}
