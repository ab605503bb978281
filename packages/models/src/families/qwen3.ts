import { Attention } from '../blocks/attention.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { readRope } from '../blocks/rope-settings.js';
import { readTransformer } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';
import { QWEN_DEFAULTS, readQwenWindows } from './qwen2.js';

export const qwen3 = /* @__PURE__ */ transformerFamily({
  name: 'Qwen3',
  defaults: { ...QWEN_DEFAULTS, head_dim: 128 },
  read(config) {
    config.requireAnyOf('architectures', ['Qwen3ForCausalLM', 'Qwen3Model']);
    const settings = readTransformer(config);
    const rope = readRope(config, settings);
    const bias = config.flag('attention_bias', false);
    return {
      ...settings,
      windows: readQwenWindows(config, settings.layers),
      rope: () => rope,
      layer(_, options) {
        const attention = new Attention({ ...settings, bias, headNorm: settings.norm }, options);
        return new DecoderLayer(
          { ...settings, attention, feedForward: new GatedFeedForward(settings, options) },
          options,
        );
      },
    };
  },
});
