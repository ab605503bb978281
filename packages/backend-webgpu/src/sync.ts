import { ArgumentError, type BackendPlugin } from '@tensorloom/core/backend';
import { checkWebGpuOptions, type WebGpuOptions } from './options.js';
import { RemoteBackend } from './sync/remote-backend.js';

/**
 * WebGPU for Node scripts that want `dataSync()`. The device lives in a worker thread, and the caller blocks while it
 * waits for a read. Everything else is as in `webgpu()`, except that buffers and devices cannot be shared with it.
 */
export function webgpuSync(options: Omit<WebGpuOptions, 'device'> = {}): BackendPlugin {
  checkWebGpuOptions('webgpuSync', options);
  if ((options as WebGpuOptions).device)
    throw new ArgumentError('webgpuSync: a GPUDevice cannot move to a worker; use webgpu()');
  const { name = 'webgpu-sync', memoryLimit, ...settings } = options;
  return {
    kind: 'webgpu',
    name,
    apiVersion: 2,
    memoryLimit,
    options: { ...settings, sync: true },
    start: () => RemoteBackend.start(settings),
  };
}
