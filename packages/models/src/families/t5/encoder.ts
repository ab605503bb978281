import { ArgumentError, type Device, isTensor, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { checkOptions, describe, formatShape } from '@tensorloom/core/toolkit';
import { Embedding, type LayerOptions, Module } from '@tensorloom/nn';
import { paddingMask, requireIds, requireInContext, requireLikeIds } from '../../model/inputs.js';
import type { Seq2SeqOptions } from '../../model/seq2seq-model.js';
import type { Settings } from './settings.js';
import { EncoderStack, type Padding } from './stacks.js';

/** The half of T5 that reads. */
export abstract class T5Encoder extends Module {
  readonly shared: Embedding;
  readonly encoder: EncoderStack;
  readonly device: Device;
  readonly vocabSize: number;
  readonly contextLength: number;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    this.shared = new Embedding(settings.vocabSize, settings.width, options);
    this.encoder = new EncoderStack(settings, options);
    this.device = this.shared.weight.device;
    this.vocabSize = settings.vocabSize;
    this.contextLength = settings.contextLength;
  }

  encode(ids: Tensor, options: Seq2SeqOptions = {}): Tensor {
    return scope(() => this.encodeWithPadding(ids, options).encoded);
  }

  /** Call it in a scope. */
  protected encodeWithPadding(ids: Tensor, options: Seq2SeqOptions): Padding & { encoded: Tensor } {
    const { attentionMask, keyLengths } = checkOptions('T5', options, ['attentionMask', 'keyLengths']);
    requireIds('T5', ids);
    requireLikeIds('T5', ids, { attentionMask });
    requireInContext('T5', ids.shape[1], this.contextLength);
    if (keyLengths !== undefined && keyLengths !== null) requireRowLengths(keyLengths, ids.shape[0]);
    const padding = {
      mask: attentionMask ? paddingMask('T5', attentionMask) : undefined,
      keyLengths: keyLengths ?? undefined,
    };
    return { ...padding, encoded: this.encoder.forward(this.shared.forward(ids), padding) };
  }

  override dispose(): void {
    super.dispose();
    this.encoder.dispose();
  }
}

function requireRowLengths(keyLengths: Tensor, batch: number): void {
  if (!isTensor(keyLengths)) throw new ArgumentError(`T5: keyLengths must be a tensor, but is ${describe(keyLengths)}`);
  if (keyLengths.ndim === 1 && keyLengths.size === batch) return;
  throw new ShapeError(`T5: keyLengths must be [${batch}], but is ${formatShape(keyLengths.shape)}`);
}
