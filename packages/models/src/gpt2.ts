import {
  ArgumentError,
  arange,
  gelu,
  isTensor,
  LimitError,
  relu,
  ShapeError,
  scope,
  type Tensor,
  type Variable,
  variable,
  zeros,
} from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/backend';
import {
  Embedding,
  KVCache,
  LayerNorm,
  type LayerOptions,
  Linear,
  linear,
  Module,
  scaledDotProductAttention,
} from '@tensorloom/nn';
import type { Architecture } from './architecture.js';
import type { Config } from './config.js';
import type { ForwardOptions, LanguageModel } from './language-model.js';

// Fields are named as in the published checkpoints, since a module's state takes its names from them.

const tanhGelu = (x: Tensor) => gelu(x, { approximate: 'tanh' });
const ACTIVATIONS = { gelu_new: tanhGelu, gelu_pytorch_tanh: tanhGelu, gelu_fast: tanhGelu, gelu, relu };

function readSettings(config: Config) {
  config.requireAnyOf('architectures', ['GPT2LMHeadModel', 'GPT2Model']);
  config.requireOff('add_cross_attention', 'pruned_heads');
  // transformers also takes the sizes under the names that newer models use.
  const width = config.size('hidden_size', config.size('n_embd', 768));
  const heads = config.size('num_attention_heads', config.size('n_head', 12));
  if (width % heads !== 0) config.refuse('n_head', `${heads} heads do not divide a width of ${width}`);
  return {
    width,
    heads,
    layers: config.size('num_hidden_layers', config.size('n_layer', 12)),
    contextLength: config.size('max_position_embeddings', config.size('n_positions', 1024)),
    vocabSize: config.size('vocab_size', 50257),
    inner: config.size('n_inner', 4 * width),
    eps: config.number('layer_norm_epsilon', 1e-5),
    activation: config.choice<(x: Tensor) => Tensor>('activation_function', ACTIVATIONS, 'gelu_new'),
    scale: config.flag('scale_attn_weights', true) ? 1 / Math.sqrt(width / heads) : 1,
    scaleByLayer: config.flag('scale_attn_by_inverse_layer_idx', false),
    tied: config.flag('tie_word_embeddings', true),
  };
}

type Settings = ReturnType<typeof readSettings>;

/** A linear layer whose weight is `[in, out]`, as GPT-2 stores it. */
class Projection extends Module {
  readonly weight: Variable;
  readonly bias: Variable;

  constructor(inputs: number, outputs: number, { dtype, device }: LayerOptions) {
    super();
    const blank = (shape: number[]) => scope(() => variable(zeros([], { dtype, device }).broadcastTo(shape)));
    this.weight = blank([inputs, outputs]);
    this.bias = blank([outputs]);
  }

  forward(x: Tensor): Tensor {
    return scope(() => linear(x, this.weight.transpose(), this.bias));
  }
}

class SelfAttention extends Module {
  readonly c_attn: Projection;
  readonly c_proj: Projection;
  readonly #heads: number;
  readonly #scale: number;

  constructor({ width, heads, scale, scaleByLayer }: Settings, layer: number, options: LayerOptions) {
    super();
    this.c_attn = new Projection(width, 3 * width, options);
    this.c_proj = new Projection(width, width, options);
    this.#heads = heads;
    this.#scale = scaleByLayer ? scale / (layer + 1) : scale;
  }

  forward(x: Tensor, cache?: KVCache): Tensor {
    const [batch, length, width] = x.shape;
    return scope(() => {
      const heads = this.c_attn.forward(x).reshape([batch, length, 3 * this.#heads, width / this.#heads]);
      const [q, k, v] = heads.transpose(1, 2).chunk(3, 1);
      const { keys = k, values = v, keyLengths } = cache?.append(k, v) ?? {};
      const attended = scaledDotProductAttention(q, keys, values, { causal: true, scale: this.#scale, keyLengths });
      return this.c_proj.forward(attended.transpose(1, 2).reshape(x.shape));
    });
  }
}

class FeedForward extends Module {
  readonly c_fc: Projection;
  readonly c_proj: Projection;
  readonly #activation: Settings['activation'];

  constructor({ width, inner, activation }: Settings, options: LayerOptions) {
    super();
    this.c_fc = new Projection(width, inner, options);
    this.c_proj = new Projection(inner, width, options);
    this.#activation = activation;
  }

  forward(x: Tensor): Tensor {
    return scope(() => this.c_proj.forward(this.#activation(this.c_fc.forward(x))));
  }
}

class Block extends Module {
  readonly ln_1: LayerNorm;
  readonly attn: SelfAttention;
  readonly ln_2: LayerNorm;
  readonly mlp: FeedForward;

  constructor(settings: Settings, layer: number, options: LayerOptions) {
    super();
    this.ln_1 = new LayerNorm(settings.width, { eps: settings.eps, ...options });
    this.attn = new SelfAttention(settings, layer, options);
    this.ln_2 = new LayerNorm(settings.width, { eps: settings.eps, ...options });
    this.mlp = new FeedForward(settings, options);
  }

  forward(x: Tensor, cache?: KVCache): Tensor {
    return scope(() => {
      const attended = x.add(this.attn.forward(this.ln_1.forward(x), cache));
      return attended.add(this.mlp.forward(this.ln_2.forward(attended)));
    });
  }
}

class GPT2 extends Module implements LanguageModel {
  readonly wte: Embedding;
  readonly wpe: Embedding;
  readonly h: Block[];
  readonly ln_f: LayerNorm;
  readonly lm_head: Linear | null;
  readonly vocabSize: number;
  readonly contextLength: number;
  readonly stopTokens: readonly number[];
  readonly #cacheLayout;

  constructor(settings: Settings, options: LayerOptions, stopTokens: readonly number[]) {
    super();
    const { vocabSize, contextLength, width, heads, layers, eps, tied } = settings;
    this.wte = new Embedding(vocabSize, width, options);
    this.wpe = new Embedding(contextLength, width, options);
    this.h = Array.from({ length: layers }, (_, layer) => new Block(settings, layer, options));
    this.ln_f = new LayerNorm(width, { eps, ...options });
    this.lm_head = tied ? null : new Linear(width, vocabSize, { bias: false, ...options });
    this.vocabSize = vocabSize;
    this.contextLength = contextLength;
    this.stopTokens = stopTokens;
    this.#cacheLayout = { numKvHeads: heads, headDim: width / heads, dtype: options.dtype, device: this.device };
  }

  get device() {
    return this.wte.weight.device;
  }

  forward(ids: Tensor, options: ForwardOptions = {}): Tensor {
    const { cache, lastOnly = false } = checkOptions('GPT-2', options, ['cache', 'lastOnly']);
    if (!isTensor(ids)) throw new ArgumentError(`GPT-2: ids must be an int32 tensor, but are ${describe(ids)}`);
    if (ids.ndim !== 2) throw new ShapeError(`GPT-2: ids must be [batch, sequence], but are [${ids.shape.join(', ')}]`);
    if (cache && cache.length !== this.h.length) {
      throw new ArgumentError(`GPT-2: cache must be a list of ${this.h.length} KVCaches, as createCache gives`);
    }
    this.#requireInContext(Math.max(ids.shape[1], cache?.[0].maxLength ?? 0));

    return scope(() => {
      const steps = arange(0, ids.shape[1], 1, { dtype: 'int32', device: this.device });
      // Positions can only run out when the cache does, and the cache reports that.
      let x = this.wte.forward(ids).add(this.wpe.weight.take(cache ? steps.add(cache[0].length) : steps));
      for (const [layer, block] of this.h.entries()) {
        const input = x;
        x = block.forward(input, cache?.[layer]);
        input.dispose();
      }
      return linear(this.ln_f.forward(lastOnly ? x.slice(null, [-1, null]) : x), (this.lm_head ?? this.wte).weight);
    });
  }

  createCache(options: { batch?: number; maxLength?: number } = {}): KVCache[] {
    const { batch = 1, maxLength = this.contextLength } = checkOptions('createCache', options, ['batch', 'maxLength']);
    this.#requireInContext(maxLength);
    const cache: KVCache[] = [];
    try {
      while (cache.length < this.h.length) cache.push(new KVCache({ ...this.#cacheLayout, batch, maxLength }));
      return cache;
    } catch (error) {
      for (const layer of cache) layer.dispose();
      throw error;
    }
  }

  #requireInContext(positions: number): void {
    if (positions <= this.contextLength) return;
    throw new LimitError(`GPT-2: ${positions} positions do not fit in the model's context of ${this.contextLength}`);
  }
}

export const gpt2: Architecture = (config) => {
  const settings = readSettings(config);
  return {
    // Older checkpoints carry each layer's causal mask.
    rename: (name) => (/\.attn\.(masked_)?bias$/.test(name) ? undefined : name.replace(/^transformer\./, '')),

    build(weights, options, stopTokens) {
      // A file may hold tied weights under either name. One that holds both is taken at its word.
      const head = weights.get('lm_head.weight');
      if (settings.tied && head && !weights.has('wte.weight')) weights.set('wte.weight', head).delete('lm_head.weight');
      return new GPT2({ ...settings, tied: settings.tied && !weights.has('lm_head.weight') }, options, stopTokens);
    },
  };
};
