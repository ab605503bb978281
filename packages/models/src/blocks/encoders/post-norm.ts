import { scope, type Tensor } from '@tensorloom/core';
import {
  type AttentionOptions,
  LayerNorm,
  type LayerOptions,
  Linear,
  Module,
  multiHeadAttention,
} from '@tensorloom/nn';
import type { Config } from '../../model/config.js';
import { ACTIVATIONS, type Activation } from '../activations.js';
import type { Sublayer } from '../norms.js';
import { throughBlocks } from '../stack.js';
import { type EmbeddingSettings, EncoderEmbeddings } from './embeddings.js';
import { Encoder, type EncoderSetup, fieldOf } from './encoder.js';
import type { Padding } from './padding.js';

type Part = 'query' | 'key' | 'value' | 'output' | 'attentionNorm' | 'up' | 'down' | 'feedForwardNorm';

/** What a family's checkpoints call the list of layers, and each part of a layer. */
export type PostNormNames = Readonly<Record<'layers' | Part, string>>;

/** The names in BERT's checkpoints, which many families kept. */
export const BERT_NAMES: PostNormNames = {
  layers: 'encoder.layer',
  query: 'attention.self.query',
  key: 'attention.self.key',
  value: 'attention.self.value',
  output: 'attention.output.dense',
  attentionNorm: 'attention.output.LayerNorm',
  up: 'intermediate.dense',
  down: 'output.dense',
  feedForwardNorm: 'output.LayerNorm',
};

/** Settings of {@link PostNormEncoder}. */
export interface PostNormSettings extends EmbeddingSettings {
  layers: number;
  heads: number;
  /** The width inside the feed-forward block. */
  inner: number;
  activation: Activation;
  names: PostNormNames;
}

/** A number of attention heads that divides `width`. */
export function readHeads(config: Config, key: string, width: number): number {
  const heads = config.size(key, 12);
  return width % heads === 0 ? heads : config.refuse(key, `${heads} heads do not divide a width of ${width}`);
}

/** Reads a config that is spelled as BERT's, with its defaults. With `padId`, positions start after that row of their table. */
export function readPostNorm(config: Config, padId?: number): PostNormSettings {
  config.requireAllOf('position_embedding_type', ['absolute']);
  const width = config.size('hidden_size', 768);
  const contextLength = config.size('max_position_embeddings', 512) - (padId === undefined ? 0 : padId + 1);
  if (contextLength < 1) config.refuse('max_position_embeddings', `positions start after the pad id, ${padId}`);
  return {
    width,
    contextLength,
    padId,
    heads: readHeads(config, 'num_attention_heads', width),
    layers: config.layers('num_hidden_layers', 12),
    vocabSize: config.size('vocab_size', 30522),
    tokenTypes: config.size('type_vocab_size', 2),
    inner: config.size('intermediate_size', 3072),
    eps: config.number('layer_norm_eps', 1e-12),
    activation: config.choice('hidden_act', ACTIVATIONS, 'gelu'),
    names: BERT_NAMES,
  };
}

/** BERT's layer: attention and then a feed-forward block, each followed by its residual and a norm. */
export class PostNormLayer extends Module {
  readonly #settings: PostNormSettings;

  constructor(settings: PostNormSettings, options: LayerOptions = {}) {
    super();
    const { width, inner, eps, names } = settings;
    Object.assign(this, {
      [names.query]: new Linear(width, width, options),
      [names.key]: new Linear(width, width, options),
      [names.value]: new Linear(width, width, options),
      [names.output]: new Linear(width, width, options),
      [names.attentionNorm]: new LayerNorm(width, { eps, ...options }),
      [names.up]: new Linear(width, inner, options),
      [names.down]: new Linear(inner, width, options),
      [names.feedForwardNorm]: new LayerNorm(width, { eps, ...options }),
    });
    this.#settings = settings;
  }

  /** Keeps the shape of `x`, which is `[batch, sequence, width]`. */
  forward(x: Tensor, attention: AttentionOptions = {}): Tensor {
    const { heads, activation, names } = this.#settings;
    const apply = (part: Part, input: Tensor) => fieldOf<Sublayer>(this, names[part]).forward(input);
    return scope(() => {
      const mixed = multiHeadAttention(apply('query', x), apply('key', x), apply('value', x), heads, attention);
      const attended = apply('attentionNorm', apply('output', mixed).add(x));
      return apply('feedForwardNorm', apply('down', activation(apply('up', attended))).add(attended));
    });
  }
}

/** An encoder that is built as BERT is. */
export class PostNormEncoder extends Encoder {
  readonly embeddings: EncoderEmbeddings;
  readonly #layersName: string;

  constructor(settings: PostNormSettings, setup: EncoderSetup) {
    super(setup);
    this.embeddings = new EncoderEmbeddings(settings, setup.options);
    this.#layersName = settings.names.layers;
    const layers = Array.from({ length: settings.layers }, () => new PostNormLayer(settings, setup.options));
    Object.assign(this, { [this.#layersName]: layers });
  }

  protected encode(ids: Tensor, padding: Padding, tokenTypeIds?: Tensor): Tensor {
    const attention = this.attentionFor(padding, ids.shape[1]);
    const layers = fieldOf<PostNormLayer[]>(this, this.#layersName);
    return throughBlocks(this.embeddings.forward(ids, tokenTypeIds), layers, (layer, x) => layer.forward(x, attention));
  }

  /** The options of every layer's attention. A family with a bias on its scores overrides this. */
  protected attentionFor(padding: Padding, _length: number): AttentionOptions {
    return padding;
  }
}
