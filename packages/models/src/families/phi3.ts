import { Attention } from '../blocks/attention.js';
import { GatedFeedForward } from '../blocks/feed-forward.js';
import { DecoderLayer } from '../blocks/layer.js';
import { readLongRope } from '../blocks/rope-settings.js';
import { readTransformer, readWindows } from '../blocks/settings.js';
import { transformerFamily } from '../blocks/transformer.js';

export const phi3 = /* @__PURE__ */ transformerFamily({
  name: 'Phi-3',
  // The published folders still carry the code from before transformers had the family.
  replacesCustomCode: true,
  defaults: {
    vocab_size: 32064,
    hidden_size: 3072,
    intermediate_size: 8192,
    max_position_embeddings: 4096,
    original_max_position_embeddings: 4096,
    rms_norm_eps: 1e-5,
  },
  read(config) {
    config.requireAnyOf('architectures', ['Phi3ForCausalLM', 'Phi3Model']);
    const settings = readTransformer(config);
    const rope = readLongRope(config, settings);
    return {
      ...settings,
      windows: readWindows(config, settings.layers),
      rope: () => rope,
      layer(_, options) {
        const [attention, feedForward] = [
          new Attention({ ...settings, joined: true }, options),
          new GatedFeedForward({ ...settings, joined: true }, options),
        ];
        return new DecoderLayer({ ...settings, attention, feedForward }, options);
      },
    };
  },
});
