export { type AttentionOptions, layerNorm, rmsNorm } from '@tensorloom/core/fused';
export {
  flashAttention,
  type MultiHeadAttentionOptions,
  multiHeadAttention,
  scaledDotProductAttention,
} from './attention.js';
export { type CachedKeys, KVCache, type KVCacheOptions } from './kv-cache.js';
export { Embedding } from './layers/embedding.js';
export { LayerNorm, type LayerNormOptions } from './layers/layer-norm.js';
export { Linear, type LinearOptions, linear } from './layers/linear.js';
export type { LayerOptions } from './layers/parameter.js';
export { Module } from './module.js';
