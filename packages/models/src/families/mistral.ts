import { Attention } from '../blocks/attention.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { readRope } from '../blocks/rope-settings.js';
import { readTransformer, readWindows } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';

export const mistral = /* @__PURE__ */ transformerFamily({
  name: 'Mistral',
  defaults: {
    intermediate_size: 14336,
    num_key_value_heads: 8,
    max_position_embeddings: 131072,
    sliding_window: 4096,
  },
  read(config) {
    config.requireAnyOf('architectures', ['MistralForCausalLM', 'MistralModel']);
    const settings = readTransformer(config);
    const rope = readRope(config, settings);
    return {
      ...settings,
      // transformers takes a Mistral with layer_types for a Ministral, whose layers may differ.
      windows: readWindows(config, settings.layers, { slides: () => true }),
      rope: () => rope,
      layer(_, options) {
        const [attention, feedForward] = [new Attention(settings, options), new GatedFeedForward(settings, options)];
        return new DecoderLayer({ ...settings, attention, feedForward }, options);
      },
    };
  },
});
