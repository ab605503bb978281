// The fused ops that `@tensorloom/nn` presents. They live in core because backends offer kernels for them.
export { attention } from './fused/attention.js';
export type { AttentionOptions } from './fused/attention-problem.js';
export { layerNorm, type NormOptions, rmsNorm } from './fused/norm.js';
