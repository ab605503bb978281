// The suite with all that the adapter offers. The baseline-*.gpu.test.ts files run every case on any adapter.
import { webgpu } from '@tensorloom/backend-webgpu';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { keepSubgroupMatrices, onlyIfThorough } from '../../../test/thorough.js';

/** A case or two for each family of kernels, and more for those that only this tier has. */
const SAMPLE = [
  'device/device/uint8/info',
  'unary/exp/float16/values',
  'layout/contiguous/float32/transposes',
  'reduce/sum/float16/values',
  'order/cumSum/float32/values',
  'order/argSort/float32/values',
  'index/take/float32/values',
  'index/scatterAdd/float32/collisions',
  'linalg/matmul/float32/values',
  'linalg/matmul/float16/values',
  'linalg/matmul/float16/special',
  'linalg/matmul/float16/wide-sums',
  'linalg/gemm/float16/transposes',
  'quantized/quantizedMatmul/float32/special',
  'quantized/quantizedMatmul/float16/tiles',
  'rows/softmax/float32/many-rows',
  'rows/layerNorm/float32/many-rows',
  'attention/attention/float32/values',
  'attention/attention/float16/values',
  'attention/attention/float16/every-option',
  'attention/attention/float16/nan-past-length',
  'attention/attention/float16/long-one-query',
  'attention/attention/float32/gradient-causal',
  'backward/softmaxGradient/float32/many-rows',
  'backward/layerNormGradient/float32/many-rows',
  'backward/crossEntropy/float32/many-rows',
  'compile/compile/int32/many-inputs',
];

keepSubgroupMatrices();
onlyIfThorough((name) => !SAMPLE.includes(name));
describeConformance(webgpu());
