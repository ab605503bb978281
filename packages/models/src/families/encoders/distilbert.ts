import { relu } from '@tensorloom/core';
import { ACTIVATIONS } from '../../blocks/activations.js';
import { encoderFamily } from '../../blocks/encoders/family.js';
import { PostNormEncoder, type PostNormNames, readHeads } from '../../blocks/encoders/post-norm.js';

const NAMES: PostNormNames = {
  layers: 'transformer.layer',
  query: 'attention.q_lin',
  key: 'attention.k_lin',
  value: 'attention.v_lin',
  output: 'attention.out_lin',
  attentionNorm: 'sa_layer_norm',
  up: 'ffn.lin1',
  down: 'ffn.lin2',
  feedForwardNorm: 'output_layer_norm',
};

/** BERT without token types, under other names. Its table of positions is in the checkpoint even if that is sinusoidal. */
export const distilbert = /* @__PURE__ */ encoderFamily({
  name: 'DistilBERT',
  prefix: 'distilbert',
  headLayers: ['pre_classifier', 'vocab_transform', 'vocab_layer_norm', 'vocab_projector'],
  compiles: true,
  read(config) {
    // transformers takes BERT's names for three of the sizes too, and lets those win.
    const keyOf = (own: string, berts: string) => (config.has(berts) ? berts : own);
    const width = config.size(keyOf('dim', 'hidden_size'), 768);
    const settings = {
      width,
      heads: readHeads(config, keyOf('n_heads', 'num_attention_heads'), width),
      layers: config.layers(keyOf('n_layers', 'num_hidden_layers'), 6),
      contextLength: config.size('max_position_embeddings', 512),
      vocabSize: config.size('vocab_size', 30522),
      tokenTypes: 0,
      inner: config.size('hidden_dim', 3072),
      eps: 1e-12,
      activation: config.choice('activation', ACTIVATIONS, 'gelu'),
      names: NAMES,
    };
    return {
      ...settings,
      tasks: { sequence: { dense: { name: 'pre_classifier', activation: relu } } },
      build: (setup) => new PostNormEncoder(settings, setup),
    };
  },
});
