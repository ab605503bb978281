import { withArity } from './ops/arity.js';
import * as state from './tensor/variable.js';

export { checkpoint } from './autograd/checkpoint.js';
export { type CustomGradient, customGrad } from './autograd/custom-grad.js';
export {
  type Gradients,
  type GradOptions,
  grad,
  type Objective,
  valueAndGrad,
  valueAndGradOf,
} from './autograd/grad.js';
export type { Device, DeviceLoss, DeviceStats } from './backend/device.js';
export type { BackendPlugin, DeviceInfo, KernelTiming } from './backend/interface.js';
export type { KernelTotal, Profile } from './backend/profile.js';
export {
  type BackendStatus,
  defaultDevice,
  getDevice,
  init,
  listBackends,
  registerBackend,
  setDefaultDevice,
  unregisterBackend,
} from './backend/registry.js';
export { type Compiled, compile } from './compile/compile.js';
export { retraceOn } from './compile/trace.js';
export type { CalibrateOptions } from './custom/calibrate.js';
export type { KernelCost } from './custom/cost.js';
export { type DefinedKernel, defineKernel, pickDevice } from './custom/define-kernel.js';
export type { GradientContext, KernelDefinition, KernelParams, TensorSpec } from './custom/definition.js';
export { bytesPerElement, DTYPES, type DType } from './data/dtype.js';
export type { HostArray } from './data/host-array.js';
export type { Axes, Shape } from './data/shape.js';
export {
  ArgumentError,
  CheckError,
  DeviceError,
  DeviceLostError,
  DisposedError,
  DTypeError,
  FormatError,
  LimitError,
  OutOfMemoryError,
  ShapeError,
  TensorloomError,
  TraceError,
} from './errors.js';
export * from './ops/index.js';
export { check } from './tensor/check.js';
export { Scope, scope } from './tensor/scope.js';
export { isTensor, keep, type NestedArray, Tensor } from './tensor/tensor.js';
export { Variable, type WriteOptions } from './tensor/variable.js';

export const variable = /* @__PURE__ */ withArity('variable', 1, state.variable);
