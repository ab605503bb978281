import type { BackendPlugin } from '@tensorloom/core/backend';
import { WebGpuBackend } from './backend.js';
import { probePriority } from './device/request.js';
import { checkWebGpuOptions, type WebGpuOptions } from './options.js';

/** The WebGPU backend: through `navigator.gpu` in browsers, and through Dawn, from the `webgpu` package, in Node. */
export function webgpu(options: WebGpuOptions = {}): BackendPlugin {
  checkWebGpuOptions('webgpu', options);
  const { name = 'webgpu', memoryLimit, ...settings } = options;
  return {
    kind: 'webgpu',
    name,
    apiVersion: 2,
    memoryLimit,
    options: settings,
    probe: () => probePriority(settings),
    start: () => WebGpuBackend.start(settings),
  };
}
