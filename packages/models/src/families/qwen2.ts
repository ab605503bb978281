import { Attention } from '../blocks/attention.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { readRope } from '../blocks/rope-settings.js';
import { readTransformer, readWindows } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';
import type { Config } from '../model/config.js';

export const QWEN_DEFAULTS = {
  vocab_size: 151936,
  intermediate_size: 22016,
  num_key_value_heads: 32,
  max_position_embeddings: 32768,
  sliding_window: 4096,
};

/** Despite its name, `max_window_layers` counts the first layers, which have no window. */
export function readQwenWindows(config: Config, layers: number): (number | undefined)[] {
  const first = config.count('max_window_layers', 28);
  const enabled = config.flag('use_sliding_window', false);
  return readWindows(config, layers, { enabled, slides: (layer) => layer >= first });
}

export const qwen2 = /* @__PURE__ */ transformerFamily({
  name: 'Qwen2',
  defaults: QWEN_DEFAULTS,
  read(config) {
    config.requireAnyOf('architectures', ['Qwen2ForCausalLM', 'Qwen2Model']);
    const settings = readTransformer(config);
    const rope = readRope(config, settings);
    return {
      ...settings,
      windows: readQwenWindows(config, settings.layers),
      rope: () => rope,
      layer(_, options) {
        const attention = new Attention({ ...settings, bias: true, outputBias: false }, options);
        return new DecoderLayer(
          { ...settings, attention, feedForward: new GatedFeedForward(settings, options) },
          options,
        );
      },
    };
  },
});
