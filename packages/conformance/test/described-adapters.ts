// Adapters that are not at hand. Each is the real one under another description, with its shaders rewritten to match.
import { type WebGpuOptions, webgpu } from '@tensorloom/backend-webgpu';
import type { BackendPlugin } from '@tensorloom/core';
import { vi } from 'vitest';
import { ownGpuAdapter } from '../../backend-webgpu/test/devices.js';
import { type EmulatedUnit, emulateSubgroups } from './emulate-subgroups.js';

export const MATRIX_FEATURES = ['subgroups', 'shader-f16', 'chromium-experimental-subgroup-matrix'];
export const SIZE_CONTROL = 'subgroup-size-control';

export interface Description {
  /** The least size of a subgroup, the one that the driver picks, and the most. */
  readonly sizes: readonly [number, number, number];
  readonly unit?: EmulatedUnit;
  readonly hasSizeControl?: boolean;
}

export const ADAPTERS = {
  metal: { sizes: [32, 32, 32], unit: { type: 'f32', m: 8, n: 8, k: 8 } },
  'metal of unknown width': { sizes: [4, 32, 64], unit: { type: 'f32', m: 8, n: 8, k: 8 } },
  alchemist: { sizes: [8, 16, 32], unit: { type: 'f16', m: 8, n: 8, k: 16 } },
  battlemage: { sizes: [16, 16, 32], unit: { type: 'f16', m: 8, n: 16, k: 16 }, hasSizeControl: true },
  rdna: { sizes: [32, 64, 64], unit: { type: 'f16', m: 16, n: 16, k: 16 }, hasSizeControl: true },
  '64 lanes': { sizes: [64, 64, 64] },
  '128 lanes': { sizes: [128, 128, 128] },
  '4 to 128 lanes': { sizes: [4, 128, 128] },
} as const satisfies Record<string, Description>;

export type AdapterName = keyof typeof ADAPTERS;

function infoOf({ sizes, unit }: Description) {
  const config = (componentType: string, resultComponentType: string) =>
    unit ? [{ componentType, resultComponentType, M: unit.m, N: unit.n, K: unit.k }] : [];
  const subgroupMatrixConfigs = [...config('f16', 'f16'), ...config(unit?.type ?? '', 'f32')];
  return { subgroupMinSize: sizes[0], subgroupMaxSize: sizes[2], subgroupMatrixConfigs };
}

export function described(name: AdapterName, options: WebGpuOptions = {}): BackendPlugin {
  const description: Description = ADAPTERS[name];
  const features = [...MATRIX_FEATURES, ...(description.hasSizeControl ? [SIZE_CONTROL] : [])];
  const plugin = webgpu({ name, features, limits: { maxComputeWorkgroupStorageSize: 32768 }, ...options });
  return {
    ...plugin,
    async start() {
      const real = await ownGpuAdapter();
      const adapter = {
        info: { device: real.info.device, ...infoOf(description) },
        features: new Set(features),
        limits: real.limits,
        async requestDevice({ requiredLimits }: GPUDeviceDescriptor) {
          const device = await real.requestDevice({ requiredLimits });
          const compile = device.createShaderModule.bind(device);
          device.createShaderModule = ({ code }) =>
            compile({ code: emulateSubgroups(code, description.sizes[1], description.unit) });
          return Object.defineProperty(device, 'features', { value: adapter.features });
        },
      };
      const gpu = { requestAdapter: async () => adapter, wgslLanguageFeatures: new Set(['subgroup_id']) };
      vi.stubGlobal('navigator', { gpu });
      return plugin.start().finally(() => vi.unstubAllGlobals());
    },
  };
}
