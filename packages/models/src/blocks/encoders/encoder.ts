import { type Device, defaultDevice, scope, type Tensor } from '@tensorloom/core';
import { checkOptions } from '@tensorloom/core/toolkit';
import { type LayerOptions, Module } from '@tensorloom/nn';
import type { EncoderModel, EncoderOptions } from '../../model/encoder-model.js';
import { requireIds, requireInContext, requireLikeIds } from '../../model/inputs.js';
import { dropPlans } from '../../model/kept-plans.js';
import type { SentenceSettings } from '../../model/sentence-settings.js';
import { Dense } from './dense.js';
import { type Padding, paddingOf } from './padding.js';
import type { SentenceFiles } from './sentence-files.js';

/** The sizes that every encoder has. */
export interface EncoderShape {
  vocabSize: number;
  width: number;
  /** The most tokens that fit. */
  contextLength: number;
}

/** What `encoderFamily` hands to the constructor of an {@link Encoder}. */
export interface EncoderSetup {
  /** What messages call the model. */
  readonly name: string;
  readonly shape: EncoderShape;
  readonly sentenceFiles: SentenceFiles;
  /** For the constructor of each layer. */
  readonly options: LayerOptions;
}

/** The base of encoders. It checks the inputs, and holds what `embed` needs. A subclass adds the layers, and `encode`. */
export abstract class Encoder extends Module implements EncoderModel {
  readonly device: Device;
  readonly vocabSize: number;
  readonly contextLength: number;
  readonly hiddenSize: number;
  readonly sentenceSettings: SentenceSettings;
  readonly #name: string;
  readonly #denseNames: readonly string[];

  constructor({ name, shape, sentenceFiles, options }: EncoderSetup) {
    super();
    this.device = options.device ?? defaultDevice();
    this.vocabSize = shape.vocabSize;
    this.contextLength = shape.contextLength;
    this.hiddenSize = shape.width;
    this.sentenceSettings = sentenceFiles.settings;
    this.#name = name;
    this.#denseNames = sentenceFiles.dense.map(({ path }) => path);
    for (const dense of sentenceFiles.dense) Object.assign(this, { [dense.path]: new Dense(dense, options) });
  }

  /** int32 `[batch, sequence]` to the last hidden state, `[batch, sequence, hiddenSize]`. */
  forward(ids: Tensor, options: EncoderOptions = {}): Tensor {
    checkOptions(this.#name, options, ['attentionMask', 'keyLengths', 'tokenTypeIds']);
    const { attentionMask, tokenTypeIds } = options;
    requireIds(this.#name, ids);
    requireLikeIds(this.#name, ids, { attentionMask, tokenTypeIds });
    requireInContext(this.#name, ids.shape[1], this.contextLength);
    return scope(() => this.encode(ids, paddingOf(this.#name, options), tokenTypeIds ?? undefined));
  }

  /** Passes pooled states through the folder's `Dense` modules. */
  project(pooled: Tensor): Tensor {
    return scope(() => this.#denseNames.reduce((x, name) => fieldOf<Dense>(this, name).forward(x), pooled));
  }

  override dispose(): void {
    dropPlans(this);
    super.dispose();
  }

  /** Does the work of `forward`, in a scope and on inputs that have been checked. */
  protected abstract encode(ids: Tensor, padding: Padding, tokenTypeIds?: Tensor): Tensor;
}

/** A module's state takes its names from its fields, so a block that serves several families has fields that they name. */
export function fieldOf<Field>(module: Module, name: string): Field {
  return Reflect.get(module, name) as Field;
}
