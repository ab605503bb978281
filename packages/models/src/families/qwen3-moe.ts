import { Attention } from '../blocks/attention.js';
import { expertParts, MixtureOfExperts } from '../blocks/experts.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { readRope } from '../blocks/rope-settings.js';
import { readTransformer, readWindows } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';
import { QWEN_DEFAULTS } from './qwen2.js';

export const qwen3Moe = /* @__PURE__ */ transformerFamily({
  name: 'Qwen3-MoE',
  defaults: {
    ...QWEN_DEFAULTS,
    hidden_size: 2048,
    intermediate_size: 6144,
    num_hidden_layers: 24,
    num_key_value_heads: 4,
  },
  read(config) {
    config.requireAnyOf('architectures', ['Qwen3MoeForCausalLM', 'Qwen3MoeModel']);
    const settings = readTransformer(config);
    const rope = readRope(config, settings);
    const bias = config.flag('attention_bias', false);
    // transformers 5 saves the number under the first name.
    const experts = config.count('num_local_experts', config.count('num_experts', 128));
    const mixture = {
      ...settings,
      experts,
      inner: config.size('moe_intermediate_size', 768),
      expertsPerToken: config.size('num_experts_per_tok', 8, experts || undefined),
      normalize: config.flag('norm_topk_prob', false),
    };
    const [step, dense] = [config.size('decoder_sparse_step', 1), config.numbers('mlp_only_layers') ?? []];
    return {
      ...settings,
      windows: readWindows(config, settings.layers, { enabled: config.flag('use_sliding_window', false) }),
      partOf: expertParts(mixture),
      rope: () => rope,
      layer(index, options, { splitsExperts }) {
        const attention = new Attention({ ...settings, bias, headNorm: settings.norm }, options);
        const feedForward =
          experts > 0 && (index + 1) % step === 0 && !dense.includes(index)
            ? new MixtureOfExperts({ ...mixture, joined: !splitsExperts }, options)
            : new GatedFeedForward(settings, options);
        return new DecoderLayer({ ...settings, attention, feedForward }, options);
      },
    };
  },
});
