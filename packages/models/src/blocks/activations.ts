import { gelu, relu, silu, type Tensor } from '@tensorloom/core';

/** An element-wise function. */
export type Activation = (x: Tensor) => Tensor;

const tanhGelu: Activation = (x) => gelu(x, { approximate: 'tanh' });

/** By the names that configs use. */
export const ACTIVATIONS: Record<string, Activation> = {
  gelu_new: tanhGelu,
  gelu_pytorch_tanh: tanhGelu,
  gelu_fast: tanhGelu,
  gelu,
  relu,
  silu,
  swish: silu,
};
