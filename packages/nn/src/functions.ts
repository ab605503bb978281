// The functions as users get them, each with the most arguments that it takes.

import * as fused from '@tensorloom/core/fused';
import { withArity } from '@tensorloom/core/toolkit';
import * as attention from './attention.js';
import * as layers from './layers/linear.js';
import * as losses from './linear-cross-entropy.js';
import * as lora from './lora.js';
import * as roles from './roles.js';
import * as accumulate from './training/accumulate.js';
import * as gradients from './training/gradients.js';

export const linear = /* @__PURE__ */ withArity('linear', 3, layers.linear);
export const layerNorm = /* @__PURE__ */ withArity('layerNorm', 4, fused.layerNorm);
export const rmsNorm = /* @__PURE__ */ withArity('rmsNorm', 3, fused.rmsNorm);
export const batchNorm = /* @__PURE__ */ withArity('batchNorm', 6, fused.batchNorm);
export const groupNorm = /* @__PURE__ */ withArity('groupNorm', 5, fused.groupNorm);
export const rope = /* @__PURE__ */ withArity('rope', 2, fused.rope);
export const conv1d = /* @__PURE__ */ withArity('conv1d', 4, fused.conv1d);
export const conv2d = /* @__PURE__ */ withArity('conv2d', 4, fused.conv2d);
export const convTranspose1d = /* @__PURE__ */ withArity('convTranspose1d', 4, fused.convTranspose1d);
export const convTranspose2d = /* @__PURE__ */ withArity('convTranspose2d', 4, fused.convTranspose2d);
export const maxPool2d = /* @__PURE__ */ withArity('maxPool2d', 3, fused.maxPool2d);
export const avgPool2d = /* @__PURE__ */ withArity('avgPool2d', 3, fused.avgPool2d);
export const adaptiveAvgPool2d = /* @__PURE__ */ withArity('adaptiveAvgPool2d', 2, fused.adaptiveAvgPool2d);
export const interpolate = /* @__PURE__ */ withArity('interpolate', 2, fused.interpolate);
export const crossEntropy = /* @__PURE__ */ withArity('crossEntropy', 3, fused.crossEntropy);
export const linearCrossEntropy = /* @__PURE__ */ withArity('linearCrossEntropy', 4, losses.linearCrossEntropy);
export const mseLoss = /* @__PURE__ */ withArity('mseLoss', 3, fused.mseLoss);
export const l1Loss = /* @__PURE__ */ withArity('l1Loss', 3, fused.l1Loss);
export const huberLoss = /* @__PURE__ */ withArity('huberLoss', 3, fused.huberLoss);
export const binaryCrossEntropyWithLogits = /* @__PURE__ */ withArity(
  'binaryCrossEntropyWithLogits',
  3,
  fused.binaryCrossEntropyWithLogits,
);
export const nllLoss = /* @__PURE__ */ withArity('nllLoss', 3, fused.nllLoss);
export const klDiv = /* @__PURE__ */ withArity('klDiv', 3, fused.klDiv);
export const dropout = /* @__PURE__ */ withArity('dropout', 3, fused.dropout);
export const quantize = /* @__PURE__ */ withArity('quantize', 2, fused.quantize);
export const dequantize = /* @__PURE__ */ withArity('dequantize', 1, fused.dequantize);
export const quantizedMatmul = /* @__PURE__ */ withArity('quantizedMatmul', 3, fused.quantizedMatmul);
export const scaledDotProductAttention = /* @__PURE__ */ withArity(
  'scaledDotProductAttention',
  4,
  attention.scaledDotProductAttention,
);
export const flashAttention = /* @__PURE__ */ withArity('flashAttention', 4, attention.flashAttention);
export const pagedAttention = /* @__PURE__ */ withArity('pagedAttention', 4, fused.pagedAttention);
export const multiHeadAttention = /* @__PURE__ */ withArity('multiHeadAttention', 5, attention.multiHeadAttention);
export const globalNorm = /* @__PURE__ */ withArity('globalNorm', 1, gradients.globalNorm);
export const clipByGlobalNorm = /* @__PURE__ */ withArity('clipByGlobalNorm', 2, gradients.clipByGlobalNorm);
export const buffer = /* @__PURE__ */ withArity('buffer', 1, roles.buffer);
export const accumulateGradients = /* @__PURE__ */ withArity('accumulateGradients', 3, accumulate.accumulateGradients);
export const applyLora = /* @__PURE__ */ withArity('applyLora', 2, lora.applyLora);
export const mergeLora = /* @__PURE__ */ withArity('mergeLora', 1, lora.mergeLora);
export const projectionsOf = /* @__PURE__ */ withArity('projectionsOf', 1, lora.projectionsOf);
