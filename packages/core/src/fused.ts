// What `@tensorloom/nn` is built on: the fused ops, which live in core because backends offer kernels for them, and the
// hooks by which its modules, optimizers and caches keep their state right through traces and failed work.

export { observed, unobserved } from './compile/observed.js';
export { assertNotTracing } from './compile/trace.js';
export { attention, attentionWithWeights } from './fused/attention.js';
export type { AttentionOptions } from './fused/attention-problem.js';
export { conv1d, conv2d } from './fused/convolution.js';
export { type ConvolutionOptions, checkConvolutionOptions } from './fused/convolution-problem.js';
export { checkChance, type DropoutOptions, dropout } from './fused/dropout.js';
export { type CrossEntropyOptions, crossEntropy, type LossOptions, mseLoss } from './fused/losses.js';
export { layerNorm, type NormOptions, rmsNorm } from './fused/norm.js';
export { type AvgPoolOptions, avgPool2d, type MaxPoolOptions, maxPool2d } from './fused/pooling.js';
export {
  dequantize,
  type PackedWeight,
  type QuantizedWeight,
  type QuantizeOptions,
  quantize,
} from './fused/quantize.js';
export { quantizedMatmul } from './fused/quantized-matmul.js';
export { type RopeOptions, rope } from './fused/rope.js';
export { checkPerAxis, type PerAxis } from './fused/windows.js';
export { withArity } from './ops/arity.js';
export { assignUnless, hasFailed, pardon } from './tensor/recovery.js';
