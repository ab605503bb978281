export { fromGpuBuffer, gpuBufferOf, gpuDeviceOf } from './interop.js';
export { type WgslKernelOptions, wgslKernel } from './kernels/custom.js';
export { INFERENCE_PRESET, type WebGpuOptions } from './options.js';
export { webgpu } from './plugin.js';
