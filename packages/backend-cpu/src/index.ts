import {
  type BackendPlugin,
  checkOptions,
  type HostKernelFunction,
  type HostKernelShapes,
  hostKernel,
  type KernelImplementation,
  type KernelParams,
  type PluginOptions,
  PRIORITY,
} from '@tensorloom/core/backend';
import { CpuBackend } from './backend.js';

/** The reference backend: plain loops that sum in float64. It runs anywhere, and is written to be read, not to be fast. */
export function cpu(options: PluginOptions = {}): BackendPlugin {
  const { name = 'cpu', memoryLimit } = checkOptions('cpu', options, ['name', 'memoryLimit']);
  return {
    kind: 'cpu',
    name,
    apiVersion: 2,
    memoryLimit,
    probe: async () => PRIORITY.reference,
    start: () => new CpuBackend(),
  };
}

/** What `cpuKernel` takes: it reads the inputs and fills the outputs, synchronously. */
export type CpuKernelFunction<Params extends KernelParams = KernelParams> = HostKernelFunction<Params>;
/** The shapes of a `cpuKernel`'s inputs and outputs. */
export type CpuKernelShapes = HostKernelShapes;

/** The CPU implementation of a kernel, for `defineKernel`. */
export function cpuKernel<Params extends KernelParams = KernelParams>(
  run: CpuKernelFunction<Params>,
): KernelImplementation {
  return hostKernel('cpu', run);
}
