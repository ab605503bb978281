import { ACTIVATIONS } from '../../blocks/activations.js';
import type { Config } from '../../model/config.js';

/**
 * Relative positions set no limit of their own, but their bias takes memory by the square of the length. Flan-T5 was tuned on
 * inputs of this length, though its config says 512.
 */
const CONTEXT_LENGTH = 2048;

/** transformers takes these for the settings of the same meaning. */
const ALIASES = {
  hidden_size: 'd_model',
  num_attention_heads: 'num_heads',
  num_hidden_layers: 'num_layers',
  head_dim: 'd_kv',
};

export type Settings = ReturnType<typeof readSettings>;

export function readSettings(config: Config) {
  config.requireOff('is_decoder', 'pruned_heads');
  const keyOf = (alias: keyof typeof ALIASES) => (config.has(alias) ? alias : ALIASES[alias]);
  const tied = config.flag('tie_word_embeddings', true);
  return {
    vocabSize: config.size('vocab_size', 32128),
    contextLength: Math.max(config.size('n_positions', CONTEXT_LENGTH), CONTEXT_LENGTH),
    width: config.size(keyOf('hidden_size'), 512),
    heads: config.size(keyOf('num_attention_heads'), 8),
    headDim: config.size(keyOf('head_dim'), 64),
    inner: config.size('d_ff', 2048),
    encoderLayers: config.layers(keyOf('num_hidden_layers'), 6),
    decoderLayers: config.layers('num_decoder_layers', config.layers('num_layers', 6)),
    eps: config.number('layer_norm_epsilon', 1e-6),
    ...readBuckets(config),
    ...readFeedForward(config),
    tied,
    // transformers 5 saves every T5 as tied, and notes here what older files tell by their tie.
    scalesOutput: config.flag('scale_decoder_outputs', tied),
  };
}

function readBuckets(config: Config) {
  const buckets = config.size('relative_attention_num_buckets', 32);
  const maxDistance = config.size('relative_attention_max_distance', 128);
  if (buckets < 4) config.refuse('relative_attention_num_buckets', 'at least 4 are needed');
  if (maxDistance <= buckets >> 1) {
    config.refuse('relative_attention_max_distance', `it must be above half of the ${buckets} buckets`);
  }
  return { buckets, maxDistance };
}

function readFeedForward(config: Config) {
  const forms = Object.keys(ACTIVATIONS).flatMap((name): [string, { isGated: boolean; name: string }][] => [
    [name, { isGated: false, name }],
    // The first gated models were published with this name for the tanh approximation.
    [`gated-${name}`, { isGated: true, name: name === 'gelu' ? 'gelu_new' : name }],
  ]);
  const { isGated, name } = config.choice('feed_forward_proj', Object.fromEntries(forms), 'relu');
  return {
    isGated: config.flag('is_gated_act', isGated),
    activation: config.choice('dense_act_fn', ACTIVATIONS, name),
  };
}
