import { keep, scope, type Tensor, tensor } from '@tensorloom/core';
import { Embedding, type LayerOptions, Linear, Module, RMSNorm, rope } from '@tensorloom/nn';
import { ACTIVATIONS, type Activation } from '../blocks/activations.js';
import { Decoder, type DecoderSettings, readStopTokens, requireCausal } from '../blocks/decoder.js';
import type { Pass } from '../blocks/pass.js';
import { readRope } from '../blocks/rope-settings.js';
import { throughBlocks } from '../blocks/stack.js';
import type { Architecture } from '../model/architecture.js';
import type { Config } from '../model/config.js';
import type { DecoderModel } from '../model/language-model.js';

// Fields are named as in the published checkpoints, since a module's state takes its names from them.

function readSettings(config: Config) {
  config.requireAnyOf('architectures', ['LlamaForCausalLM', 'LLaMAForCausalLM', 'LlamaModel']);
  config.requireOff('per_layer_config', 'pruned_heads');
  requireCausal(config);
  const width = config.size('hidden_size', 4096);
  const heads = config.size('num_attention_heads', 32);
  const kvHeads = config.size('num_key_value_heads', heads);
  if (heads % kvHeads !== 0) config.refuse('num_key_value_heads', `it must divide the ${heads} query heads`);
  const headDim = config.size('head_dim', Math.floor(width / heads));
  if (headDim % 2 !== 0) config.refuse('head_dim', `RoPE needs heads of an even size, not ${headDim}`);
  const contextLength = config.size('max_position_embeddings', 2048);
  return {
    width,
    heads,
    kvHeads,
    headDim,
    contextLength,
    layers: config.layers('num_hidden_layers', 32),
    vocabSize: config.size('vocab_size', 32000),
    inner: config.size('intermediate_size', 11008),
    eps: config.number('rms_norm_eps', 1e-6),
    activation: config.choice('hidden_act', ACTIVATIONS, 'silu'),
    attentionBias: config.flag('attention_bias', false),
    mlpBias: config.flag('mlp_bias', false),
    tied: config.flag('tie_word_embeddings', false),
    ...readRope(config, headDim, contextLength),
  };
}

type Settings = ReturnType<typeof readSettings>;

class SelfAttention extends Module {
  readonly q_proj: Linear;
  readonly k_proj: Linear;
  readonly v_proj: Linear;
  readonly o_proj: Linear;
  readonly #headDim: number;
  readonly #scale: number;

  constructor({ width, heads, kvHeads, headDim, attentionBias: bias, magnitude }: Settings, options: LayerOptions) {
    super();
    this.q_proj = new Linear(width, heads * headDim, { bias, ...options });
    this.k_proj = new Linear(width, kvHeads * headDim, { bias, ...options });
    this.v_proj = new Linear(width, kvHeads * headDim, { bias, ...options });
    this.o_proj = new Linear(heads * headDim, width, { bias, ...options });
    this.#headDim = headDim;
    // RoPE's factor on both queries and keys is its square on their products.
    this.#scale = magnitude ** 2 / Math.sqrt(headDim);
  }

  forward(x: Tensor, frequencies: Tensor, pass: Pass, index: number): Tensor {
    const [batch, length] = x.shape;
    const project = (layer: Linear) => {
      const all = layer.forward(x);
      return all.reshape([batch, length, all.shape[2] / this.#headDim, this.#headDim]).transpose(1, 2);
    };
    return scope(() => {
      const turn = { frequencies, offset: pass.offset };
      const [q, k, v] = [rope(project(this.q_proj), turn), rope(project(this.k_proj), turn), project(this.v_proj)];
      const attended = pass.attend(index, q, k, v, { scale: this.#scale });
      return this.o_proj.forward(attended.transpose(1, 2).reshape([batch, length, q.shape[1] * this.#headDim]));
    });
  }
}

class GatedFeedForward extends Module {
  readonly gate_proj: Linear;
  readonly up_proj: Linear;
  readonly down_proj: Linear;
  readonly #activation: Activation;

  constructor({ width, inner, activation, mlpBias: bias }: Settings, options: LayerOptions) {
    super();
    this.gate_proj = new Linear(width, inner, { bias, ...options });
    this.up_proj = new Linear(width, inner, { bias, ...options });
    this.down_proj = new Linear(inner, width, { bias, ...options });
    this.#activation = activation;
  }

  forward(x: Tensor): Tensor {
    return scope(() =>
      this.down_proj.forward(this.#activation(this.gate_proj.forward(x)).mul(this.up_proj.forward(x))),
    );
  }
}

class Block extends Module {
  readonly input_layernorm: RMSNorm;
  readonly self_attn: SelfAttention;
  readonly post_attention_layernorm: RMSNorm;
  readonly mlp: GatedFeedForward;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    this.input_layernorm = new RMSNorm(settings.width, { eps: settings.eps, ...options });
    this.self_attn = new SelfAttention(settings, options);
    this.post_attention_layernorm = new RMSNorm(settings.width, { eps: settings.eps, ...options });
    this.mlp = new GatedFeedForward(settings, options);
  }

  forward(x: Tensor, frequencies: Tensor, pass: Pass, index: number): Tensor {
    return scope(() => {
      const attended = x.add(this.self_attn.forward(this.input_layernorm.forward(x), frequencies, pass, index));
      return attended.add(this.mlp.forward(this.post_attention_layernorm.forward(attended)));
    });
  }
}

class Llama extends Decoder {
  readonly embed_tokens: Embedding;
  readonly layers: Block[];
  readonly norm: RMSNorm;
  readonly lm_head: Linear | null;
  /** It follows from the config, so it is no part of the state. */
  readonly #frequencies: Tensor;

  constructor(settings: Settings & DecoderSettings, options: LayerOptions) {
    super('Llama', settings, options);
    const { vocabSize, width, layers, eps, tied, frequencies } = settings;
    this.embed_tokens = new Embedding(vocabSize, width, options);
    this.layers = Array.from({ length: layers }, () => new Block(settings, options));
    this.norm = new RMSNorm(width, { eps, ...options });
    this.lm_head = tied ? null : new Linear(width, vocabSize, { bias: false, ...options });
    this.#frequencies = keep(tensor(frequencies, { device: this.device }));
  }

  protected hiddenStates(ids: Tensor, pass: Pass): Tensor {
    const embedded = this.embed_tokens.forward(ids);
    return this.norm.forward(
      throughBlocks(embedded, this.layers, (block, x, i) => block.forward(x, this.#frequencies, pass, i)),
    );
  }

  protected logits(hiddenStates: Tensor): Tensor {
    return this.lm_head?.forward(hiddenStates) ?? this.embed_tokens.asLinear(hiddenStates);
  }

  override dispose(): void {
    super.dispose();
    this.#frequencies.dispose();
  }
}

export const llama: Architecture<'language', DecoderModel> = {
  kind: 'language',
  async plan(config, folder) {
    const settings = { ...readSettings(config), stopTokens: await readStopTokens(config, folder) };
    return {
      // Older checkpoints carry RoPE's frequencies.
      rename: (name) => (name.endsWith('rotary_emb.inv_freq') ? undefined : name.replace(/^model\./, '')),
      embedding: 'embed_tokens.weight',
      head: { weight: 'lm_head.weight', tied: settings.tied },
      build: (options, form) => new Llama({ ...settings, ...form }, options),
    };
  },
};
