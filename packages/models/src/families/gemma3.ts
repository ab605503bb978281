import { Attention } from '../blocks/attention.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { type NormMaker, OffsetRMSNorm } from '../blocks/norms.js';
import { readRope } from '../blocks/rope-settings.js';
import { readTransformer, readWindows } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';
import type { Config } from '../model/config.js';

/** The config of the layers without a window and that of those with one, each with its own RoPE as the only one. */
function splitRopes(config: Config): Config[] {
  const both = config.section('rope_parameters');
  if (both.keys().some((key) => key !== 'full_attention' && key !== 'sliding_attention')) {
    config.refuse('rope_parameters', 'it must have a section for full_attention and one for sliding_attention');
  }
  const only = (rope_theta: number, rope_parameters: Config) =>
    config.with({
      rope_theta,
      rope_parameters: rope_parameters.toJSON(),
      rope_scaling: null,
      original_max_position_embeddings: null,
    });
  // In transformers, the older rope_scaling is laid over a section that says `default`, so a `type` in it would be lost.
  const scaling = config.section('rope_scaling');
  if (scaling.has('type') && !scaling.has('rope_type')) scaling.refuse('type', 'this family calls it rope_type');
  return [
    only(config.positive('rope_theta', 1e6), both.section('full_attention').with(scaling.toJSON())),
    only(config.positive('rope_local_base_freq', 1e4), both.section('sliding_attention')),
  ];
}

export const gemma3 = /* @__PURE__ */ transformerFamily({
  name: 'Gemma 3',
  overflowsFloat16: true,
  defaults: {
    vocab_size: 262208,
    hidden_size: 2304,
    intermediate_size: 9216,
    num_hidden_layers: 26,
    num_attention_heads: 8,
    num_key_value_heads: 4,
    head_dim: 256,
    hidden_activation: 'gelu_pytorch_tanh',
    max_position_embeddings: 131072,
    tie_word_embeddings: true,
    sliding_window: 4096,
  },
  read(config) {
    config.requireAnyOf('architectures', ['Gemma3ForCausalLM', 'Gemma3TextModel']);
    // transformers reads a cap on attention's scores and does not apply it, so it is not clear what such a model means.
    config.requireOff('use_bidirectional_attention', 'attn_logit_softcapping');
    if (!config.has('sliding_window')) config.refuse('sliding_window', 'this family needs one');
    const settings = readTransformer(config, 'hidden_activation');
    const norm: NormMaker = (size, options) => new OffsetRMSNorm(size, { eps: settings.eps, ...options });
    const scale = config.positive('query_pre_attn_scalar', 256) ** -0.5;
    const bias = config.flag('attention_bias', false);
    const pattern = config.size('sliding_window_pattern', 6);
    const windows = readWindows(config, settings.layers, { slides: (layer) => (layer + 1) % pattern !== 0 });
    const [global, local] = splitRopes(config).map((each) => readRope(each, settings));
    return {
      ...settings,
      norm,
      windows,
      embeddingScale: Math.sqrt(settings.width),
      logitSoftcap: config.has('final_logit_softcapping') ? config.positive('final_logit_softcapping') : undefined,
      rope: (index) => (windows[index] === undefined ? global : local),
      layer(_, options) {
        const attention = new Attention({ ...settings, bias, scale, headNorm: norm }, options);
        const feedForward = new GatedFeedForward(settings, options);
        return new DecoderLayer({ ...settings, norm, attention, feedForward, normsResults: true }, options);
      },
    };
  },
});
