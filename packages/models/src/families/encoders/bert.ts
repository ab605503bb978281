import { type Device, scope, type Tensor } from '@tensorloom/core';
import { checkOptions } from '@tensorloom/core/toolkit';
import {
  type AttentionOptions,
  Embedding,
  LayerNorm,
  type LayerOptions,
  Linear,
  Module,
  multiHeadAttention,
} from '@tensorloom/nn';
import { ACTIVATIONS } from '../../blocks/activations.js';
import { throughBlocks } from '../../blocks/stack.js';
import type { Architecture } from '../../model/architecture.js';
import type { Config } from '../../model/config.js';
import type { EncoderModel, EncoderOptions } from '../../model/encoder-model.js';
import { paddingMask, requireIds, requireInContext, requireLikeIds } from '../../model/inputs.js';
import type { SentenceSettings } from '../../model/sentence-settings.js';
import { readSentenceSettings } from '../../tasks/embedding/settings.js';

// Fields are named as in the published checkpoints, since a module's state takes its names from them.

function readSettings(config: Config) {
  config.requireOff('is_decoder', 'is_causal', 'add_cross_attention', 'pruned_heads');
  config.requireAllOf('position_embedding_type', ['absolute']);
  const width = config.size('hidden_size', 768);
  const heads = config.size('num_attention_heads', 12);
  if (width % heads !== 0) config.refuse('num_attention_heads', `${heads} heads do not divide a width of ${width}`);
  return {
    width,
    heads,
    layers: config.layers('num_hidden_layers', 12),
    contextLength: config.size('max_position_embeddings', 512),
    vocabSize: config.size('vocab_size', 30522),
    tokenTypes: config.size('type_vocab_size', 2),
    inner: config.size('intermediate_size', 3072),
    eps: config.number('layer_norm_eps', 1e-12),
    activation: config.choice('hidden_act', ACTIVATIONS, 'gelu'),
  };
}

type Settings = ReturnType<typeof readSettings>;

class Embeddings extends Module {
  readonly word_embeddings: Embedding;
  readonly position_embeddings: Embedding;
  readonly token_type_embeddings: Embedding;
  readonly LayerNorm: LayerNorm;

  constructor({ vocabSize, contextLength, tokenTypes, width, eps }: Settings, options: LayerOptions) {
    super();
    this.word_embeddings = new Embedding(vocabSize, width, options);
    this.position_embeddings = new Embedding(contextLength, width, options);
    this.token_type_embeddings = new Embedding(tokenTypes, width, options);
    this.LayerNorm = new LayerNorm(width, { eps, ...options });
  }

  forward(ids: Tensor, typeIds?: Tensor | null): Tensor {
    return scope(() => {
      const types = typeIds ? this.token_type_embeddings.forward(typeIds) : this.token_type_embeddings.weight.slice(0);
      const positions = this.position_embeddings.weight.slice([0, ids.shape[1]]);
      return this.LayerNorm.forward(this.word_embeddings.forward(ids).add(types).add(positions));
    });
  }
}

/** What ends both halves of a block: a projection, the residual, and a norm. */
class Output extends Module {
  readonly dense: Linear;
  readonly LayerNorm: LayerNorm;

  constructor(inputs: number, { width, eps }: Settings, options: LayerOptions) {
    super();
    this.dense = new Linear(inputs, width, options);
    this.LayerNorm = new LayerNorm(width, { eps, ...options });
  }

  forward(x: Tensor, residual: Tensor): Tensor {
    return scope(() => this.LayerNorm.forward(this.dense.forward(x).add(residual)));
  }
}

class Block extends Module {
  readonly 'attention.self.query': Linear;
  readonly 'attention.self.key': Linear;
  readonly 'attention.self.value': Linear;
  readonly 'attention.output': Output;
  readonly 'intermediate.dense': Linear;
  readonly output: Output;
  readonly #settings: Settings;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    const { width, inner } = settings;
    this['attention.self.query'] = new Linear(width, width, options);
    this['attention.self.key'] = new Linear(width, width, options);
    this['attention.self.value'] = new Linear(width, width, options);
    this['attention.output'] = new Output(width, settings, options);
    this['intermediate.dense'] = new Linear(width, inner, options);
    this.output = new Output(inner, settings, options);
    this.#settings = settings;
  }

  forward(x: Tensor, padding: AttentionOptions): Tensor {
    const { heads, activation } = this.#settings;
    return scope(() => {
      const q = this['attention.self.query'].forward(x);
      const k = this['attention.self.key'].forward(x);
      const v = this['attention.self.value'].forward(x);
      const attended = this['attention.output'].forward(multiHeadAttention(q, k, v, heads, padding), x);
      return this.output.forward(activation(this['intermediate.dense'].forward(attended)), attended);
    });
  }
}

class Bert extends Module implements EncoderModel {
  readonly embeddings: Embeddings;
  readonly 'encoder.layer': Block[];
  readonly device: Device;
  readonly vocabSize: number;
  readonly contextLength: number;
  readonly hiddenSize: number;
  readonly sentenceSettings: SentenceSettings;

  constructor(settings: Settings, sentenceSettings: SentenceSettings, options: LayerOptions) {
    super();
    this.embeddings = new Embeddings(settings, options);
    this['encoder.layer'] = Array.from({ length: settings.layers }, () => new Block(settings, options));
    this.device = this.embeddings.word_embeddings.weight.device;
    this.vocabSize = settings.vocabSize;
    this.contextLength = settings.contextLength;
    this.hiddenSize = settings.width;
    this.sentenceSettings = sentenceSettings;
  }

  forward(ids: Tensor, options: EncoderOptions = {}): Tensor {
    checkOptions('BERT', options, ['attentionMask', 'keyLengths', 'tokenTypeIds']);
    const { attentionMask, keyLengths, tokenTypeIds } = options;
    requireIds('BERT', ids);
    requireLikeIds('BERT', ids, { attentionMask, tokenTypeIds });
    requireInContext('BERT', ids.shape[1], this.contextLength);
    return scope(() => {
      const mask = attentionMask ? paddingMask('BERT', attentionMask) : undefined;
      const padding = { mask, keyLengths: keyLengths ?? undefined };
      const embedded = this.embeddings.forward(ids, tokenTypeIds);
      return throughBlocks(embedded, this['encoder.layer'], (block, x) => block.forward(x, padding));
    });
  }
}

/** The last hidden state needs no task's head, nor the lists of numbers that older checkpoints carry. */
const UNUSED = /^(pooler|cls|classifier|qa_outputs)\.|^embeddings\.(position|token_type)_ids$/;

function rename(stored: string): string | undefined {
  const name = stored.replace(/^bert\./, '');
  return UNUSED.test(name) ? undefined : name.replace(/\.gamma$/, '.weight').replace(/\.beta$/, '.bias');
}

export const bert: Architecture<'encoder', EncoderModel> = {
  kind: 'encoder',
  async plan(config, folder) {
    const settings = readSettings(config);
    const sentenceSettings = await readSentenceSettings(folder, settings.contextLength);
    return {
      rename,
      embedding: 'embeddings.word_embeddings.weight',
      build: (options) => new Bert(settings, sentenceSettings, options),
    };
  },
};
