import { pad, scope, type Tensor } from '@tensorloom/core';
import {
  Embedding,
  LayerNorm,
  type LayerOptions,
  Linear,
  Module,
  rope,
  scaledDotProductAttention,
} from '@tensorloom/nn';
import { ACTIVATIONS } from '../../blocks/activations.js';
import { joinHeads, splitHeads } from '../../blocks/attention.js';
import { Encoder, type EncoderSetup } from '../../blocks/encoders/encoder.js';
import { encoderFamily } from '../../blocks/encoders/family.js';
import type { Padding } from '../../blocks/encoders/padding.js';
import { readHeads } from '../../blocks/encoders/post-norm.js';
import { gated } from '../../blocks/feed-forward.js';
import { throughBlocks } from '../../blocks/stack.js';
import type { Config } from '../../model/config.js';

interface LayerKind {
  /** RoPE's. */
  base: number;
  /** How far a token sees to either side. Default: all the way. */
  reach?: number;
}

function readBase(config: Config, kind: string, olderKey: string, usual: number): number {
  const options = config.section('rope_parameters').section(kind);
  for (const key of ['rope_type', 'type']) options.requireAllOf(key, ['default']);
  return options.positive('rope_theta', config.positive(olderKey, usual));
}

function readLayerKinds(config: Config): LayerKind[] {
  config.requireOff('rope_scaling');
  const full = { base: readBase(config, 'full_attention', 'global_rope_theta', 160_000) };
  const local = {
    base: readBase(config, 'sliding_attention', 'local_rope_theta', 10_000),
    reach: config.count('sliding_window', Math.floor(config.size('local_attention', 128) / 2)),
  };
  const [layers, period] = [config.layers('num_hidden_layers', 22), config.size('global_attn_every_n_layers', 3)];
  const kinds = config.choices<LayerKind>('layer_types', { full_attention: full, sliding_attention: local });
  if (kinds && kinds.length !== layers) config.refuse('layer_types', `there are ${layers} layers`);
  return kinds ?? Array.from({ length: layers }, (_, layer) => (layer % period === 0 ? full : local));
}

function readSettings(config: Config) {
  const width = config.size('hidden_size', 768);
  const headDim = width / readHeads(config, 'num_attention_heads', width);
  if (headDim % 2 !== 0) config.refuse('num_attention_heads', `RoPE needs heads of an even size, not ${headDim}`);
  return {
    width,
    headDim,
    kinds: readLayerKinds(config),
    contextLength: config.size('max_position_embeddings', 8192),
    vocabSize: config.size('vocab_size', 50368),
    inner: config.size('intermediate_size', 1152),
    activation: config.choice('hidden_activation', ACTIVATIONS, 'gelu'),
    norm: { eps: config.number('norm_eps', 1e-5), bias: config.flag('norm_bias', false) },
    attentionBias: config.flag('attention_bias', false),
    mlpBias: config.flag('mlp_bias', false),
  };
}

type Settings = ReturnType<typeof readSettings>;

/** Attention in which a token sees `reach` tokens to either side. */
function attendWithin(reach: number, [q, k, v]: Tensor[], padding: Padding): Tensor {
  if (reach >= q.shape[2] - 1) return scaledDotProductAttention(q, k, v, padding);
  // A window ends at its query. With the queries moved back by `reach` rows, it is centred on them.
  const moved = pad(q, [
    [0, 0],
    [0, 0],
    [reach, 0],
    [0, 0],
  ]);
  const attended = scaledDotProductAttention(moved, k, v, { ...padding, causal: 'topLeft', window: 2 * reach + 1 });
  return attended.slice(null, null, [reach, null]);
}

class Layer extends Module {
  /** The first layer has none, since the embedding ends in a norm. */
  readonly attn_norm: LayerNorm | null;
  readonly 'attn.Wqkv': Linear;
  readonly 'attn.Wo': Linear;
  readonly mlp_norm: LayerNorm;
  readonly 'mlp.Wi': Linear;
  readonly 'mlp.Wo': Linear;
  readonly #settings: Settings;
  readonly #kind: LayerKind;

  constructor(settings: Settings, index: number, options: LayerOptions) {
    super();
    const { width, inner, norm, attentionBias, mlpBias } = settings;
    this.attn_norm = index === 0 ? null : new LayerNorm(width, { ...norm, ...options });
    this['attn.Wqkv'] = new Linear(width, 3 * width, { bias: attentionBias, ...options });
    this['attn.Wo'] = new Linear(width, width, { bias: attentionBias, ...options });
    this.mlp_norm = new LayerNorm(width, { ...norm, ...options });
    this['mlp.Wi'] = new Linear(width, 2 * inner, { bias: mlpBias, ...options });
    this['mlp.Wo'] = new Linear(inner, width, { bias: mlpBias, ...options });
    this.#settings = settings;
    this.#kind = settings.kinds[index];
  }

  forward(x: Tensor, padding: Padding): Tensor {
    const { headDim, activation } = this.#settings;
    const { base, reach = Number.POSITIVE_INFINITY } = this.#kind;
    return scope(() => {
      const [q, k, v] = splitHeads(this['attn.Wqkv'].forward(this.attn_norm?.forward(x) ?? x), headDim).chunk(3, 1);
      const mixed = attendWithin(reach, [rope(q, { base }), rope(k, { base }), v], padding);
      const attended = this['attn.Wo'].forward(joinHeads(mixed)).add(x);
      const inner = gated([this['mlp.Wi'].forward(this.mlp_norm.forward(attended))], activation);
      return this['mlp.Wo'].forward(inner).add(attended);
    });
  }
}

/** Norms before each half of a layer, RoPE, a gated feed-forward block, and windows in most layers. */
class ModernBert extends Encoder {
  readonly 'embeddings.tok_embeddings': Embedding;
  readonly 'embeddings.norm': LayerNorm;
  readonly layers: Layer[];
  readonly final_norm: LayerNorm;

  constructor(settings: Settings, setup: EncoderSetup) {
    super(setup);
    const { vocabSize, width, norm, kinds } = settings;
    this['embeddings.tok_embeddings'] = new Embedding(vocabSize, width, setup.options);
    this['embeddings.norm'] = new LayerNorm(width, { ...norm, ...setup.options });
    this.layers = kinds.map((_, index) => new Layer(settings, index, setup.options));
    this.final_norm = new LayerNorm(width, { ...norm, ...setup.options });
  }

  protected encode(ids: Tensor, padding: Padding): Tensor {
    const embedded = this['embeddings.norm'].forward(this['embeddings.tok_embeddings'].forward(ids));
    return this.final_norm.forward(throughBlocks(embedded, this.layers, (layer, x) => layer.forward(x, padding)));
  }
}

export const modernbert = /* @__PURE__ */ encoderFamily({
  name: 'ModernBERT',
  prefix: 'model',
  embedding: 'embeddings.tok_embeddings.weight',
  headLayers: ['head', 'decoder'],
  compiles: true,
  read(config) {
    const settings = readSettings(config);
    const activation = config.choice('classifier_activation', ACTIVATIONS, 'gelu');
    const head = {
      pooling: config.choice('classifier_pooling', { cls: 'cls', mean: 'mean' } as const, 'cls'),
      dense: { name: 'head.dense', activation, bias: config.flag('classifier_bias', false) },
      norm: { name: 'head.norm', ...settings.norm },
      output: 'classifier',
    };
    const tasks = { sequence: head, token: head, span: head };
    return { ...settings, tasks, build: (setup) => new ModernBert(settings, setup) };
  },
});
