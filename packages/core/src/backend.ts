// All that a backend needs from core.

export { checkOptions, checkProgressOptions, describe } from './arguments.js';
export type { Device } from './backend/device.js';
export { shareThread } from './backend/event-loop.js';
export * from './backend/interface.js';
export { backendOf, bufferOf, wrapBuffer } from './backend/interop.js';
export { isOfOtherCopy } from './copies.js';
export type { KernelCall, KernelImplementation, KernelParams, TensorSpec } from './custom/definition.js';
export { type HostKernelFunction, type HostKernelShapes, hostKernel, runHostKernel } from './custom/host.js';
export { BoundedCache } from './data/bounded-cache.js';
export { bytesPerElement, DTYPES, type DType, isFloat, type ScalarType, scalarTypeOf } from './data/dtype.js';
export { floatToHalf, halfToFloat, roundToEven } from './data/float16.js';
export { decode, encode, type HostArray, storedElements, takeHostMemory } from './data/host-array.js';
export { type Addressing, denseLayout, spanOf } from './data/layout.js';
export { range, type Shape, sizeOf } from './data/shape.js';
export {
  ArgumentError,
  DeviceError,
  DeviceLostError,
  DTypeError,
  LimitError,
  messageOf,
  OutOfMemoryError,
  ShapeError,
  TensorloomError,
} from './errors.js';
export type * from './kernel/expression.js';
export type * from './kernel/kernel.js';
export { forEachStep, narrowLoop, simplify, withLoops } from './kernel/loops.js';
export { SCRAMBLE } from './ops/random.js';
export type { Tensor } from './tensor/tensor.js';
