import { API_VERSION, type BackendPlugin, checkOptions, type PluginOptions, PRIORITY } from '@tensorloom/core/backend';
import { CpuBackend } from './backend.js';

export { type CpuKernelFunction, type CpuKernelShapes, cpuKernel } from './kernels/custom.js';

/** The reference backend: plain loops that sum in float64. It runs anywhere, and is written to be read, not to be fast. */
export function cpu(options: PluginOptions = {}): BackendPlugin {
  const { name = 'cpu', memoryLimit } = checkOptions('cpu', options, ['name', 'memoryLimit']);
  return {
    kind: 'cpu',
    name,
    apiVersion: API_VERSION,
    memoryLimit,
    probe: async () => PRIORITY.reference,
    start: () => new CpuBackend(),
  };
}
