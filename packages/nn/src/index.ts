export {
  type AttentionOptions,
  type ConvolutionOptions,
  conv1d,
  conv2d,
  dequantize,
  layerNorm,
  type PackedWeight,
  type PerAxis,
  type QuantizedWeight,
  type QuantizeOptions,
  quantize,
  quantizedMatmul,
  type RopeOptions,
  rmsNorm,
  rope,
} from '@tensorloom/core/fused';
export {
  flashAttention,
  type MultiHeadAttentionOptions,
  multiHeadAttention,
  scaledDotProductAttention,
} from './attention.js';
export { type CachedKeys, KVCache, type KVCacheOptions } from './kv-cache.js';
export { Conv1d, Conv2d, type ConvOptions } from './layers/convolution.js';
export { Embedding } from './layers/embedding.js';
export { LayerNorm, type LayerNormOptions } from './layers/layer-norm.js';
export { Linear, type LinearOptions, linear } from './layers/linear.js';
export type { LayerOptions } from './layers/parameter.js';
export { RMSNorm, type RMSNormOptions } from './layers/rms-norm.js';
export { Module } from './module.js';
