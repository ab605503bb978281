import { DeviceError, type DeviceInfo, DTYPES, PRIORITY } from '@tensorloom/core/backend';
import { findGpu, NO_ADAPTER_ADVICE } from '#gpu';
import { capsOf, type WebGpuOptions } from '../options.js';
import { capLimits, type KernelLimits } from './limits.js';

/** Timestamps serve `profile`. The others are there for custom kernels to enable. */
const USEFUL_FEATURES: readonly GPUFeatureName[] = ['timestamp-query', 'shader-f16', 'subgroups'];

/** A `GPUDevice` and what the backend may use of it. */
export interface Session {
  readonly device: GPUDevice;
  /** Whether the backend asked for the device, and so must destroy it. */
  readonly isOwned: boolean;
  readonly limits: KernelLimits;
  readonly info: DeviceInfo;
}

async function requestAdapter({ powerPreference = 'high-performance' }: WebGpuOptions): Promise<GPUAdapter> {
  const adapter = await (await findGpu()).requestAdapter({ powerPreference });
  if (!adapter) throw new DeviceError(`no WebGPU adapter was found: ${NO_ADAPTER_ADVICE}`);
  return adapter;
}

export async function probePriority(options: WebGpuOptions): Promise<number> {
  return identify(options.device ? options.device.adapterInfo : (await requestAdapter(options)).info).priority;
}

export async function openSession(options: WebGpuOptions): Promise<Session> {
  const adapter = options.device ? undefined : await requestAdapter(options);
  const allowed = (offered: GPUSupportedFeatures) =>
    ((options.features ?? USEFUL_FEATURES) as GPUFeatureName[]).filter((feature) => offered.has(feature));
  const device = (options.device ??
    (await adapter?.requestDevice({
      label: options.label ?? 'tensorloom',
      requiredFeatures: allowed(adapter.features),
      requiredLimits: capLimits(adapter.limits, capsOf(options)),
    }))) as GPUDevice;

  const limits = capLimits(device.limits, capsOf(options));
  const info: DeviceInfo = {
    ...identify(adapter?.info ?? device.adapterInfo),
    features: allowed(device.features),
    // A reduction that runs in stages binds two outputs.
    limits: { ...limits, maxKernelInputs: limits.maxStorageBuffersPerShaderStage - 2 },
    dtypes: DTYPES.filter((dtype) => dtype !== 'float64'),
  };
  return { device, isOwned: adapter !== undefined, limits, info };
}

/** Older browsers leave out some of the adapter's information, or all. */
function identify(info: Partial<GPUAdapterInfo> = {}): { adapter: string; priority: number } {
  const { vendor, architecture, device, description, isFallbackAdapter } = info;
  const words = [vendor, architecture, device, description].join(' ');
  const isSoftware = isFallbackAdapter || /llvmpipe|lavapipe|swiftshader|basic render|software/i.test(words);
  const name = device && !device.startsWith('0x') ? device : description || [vendor, architecture].join(' ').trim();
  return {
    adapter: `${name || 'unnamed adapter'}${isSoftware ? ' (software)' : ''}`,
    priority: isSoftware ? PRIORITY.softwareGpu : PRIORITY.hardwareGpu,
  };
}
