export { logSoftmax, softmax } from '../fused/softmax.js';
export * from './activation.js';
export * from './binary.js';
export { arange, eye, full, linspace, ones, zeros } from './create.js';
export { einsum } from './einsum.js';
export { type CreateOptions, fromBytes, type TensorOptions, type TensorValues, tensor } from './from-host.js';
export { oneHot, scatterAdd, take, takeAlongAxis } from './indexing.js';
export * from './join.js';
export { type GemmOptions, gemm, matmul } from './matmul.js';
export type { TensorLike } from './operands.js';
export * from './order.js';
export { getRandomState, manualSeed, type RandomOptions, rand, randint, randn, setRandomState } from './random.js';
export * from './reduce.js';
export * from './unary.js';
export {
  broadcastTo,
  chunk,
  contiguous,
  flip,
  permute,
  reshape,
  type Slice,
  slice,
  split,
  squeeze,
  stopGradient,
  tile,
  transpose,
  unsqueeze,
} from './view.js';
