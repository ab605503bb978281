// WebGPU for the ceilings, and for the peers that expect a browser. Tensorloom finds its own.
import manifest from '../../package.json' with { type: 'json' };

/** Without these, Dawn hides f16 on NVIDIA cards. */
const TOGGLES = ['allow_unsafe_apis', 'vulkan_enable_f16_on_nvidia'];

const COMPUTE_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
  'maxComputeWorkgroupStorageSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupSizeY',
  'maxComputeWorkgroupSizeZ',
  'maxComputeWorkgroupsPerDimension',
] as const;

export const DAWN_VERSION = `webgpu ${manifest.dependencies.webgpu}`;

/** Defines `navigator.gpu` and WebGPU's constants. Being global also keeps Dawn from being collected while in use. */
export async function installWebGpu(): Promise<void> {
  const { create, globals } = await import('webgpu');
  const gpu = create([`enable-dawn-features=${TOGGLES.join(',')}`]);
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, 'navigator', { value: { gpu, userAgent: 'Node.js' }, configurable: true });
}

/** A device with the adapter's full limits. */
export async function requestDevice(): Promise<GPUDevice> {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error("no WebGPU adapter was found: install your GPU's driver");
  return adapter.requestDevice({
    requiredLimits: Object.fromEntries(COMPUTE_LIMITS.map((limit) => [limit, adapter.limits[limit]])),
  });
}

/** A command that WebGPU rejects takes no time, so an error must fail the row. The result throws the first one. */
export function watchErrors(device: GPUDevice): () => void {
  let message: string | undefined;
  device.addEventListener('uncapturederror', (event) => {
    message ??= (event as GPUUncapturedErrorEvent).error.message;
  });
  return () => {
    if (message !== undefined) throw new Error(message);
  };
}

export function describeAdapter({ adapterInfo }: GPUDevice): { adapter: string; isSoftware: boolean } {
  const adapter = [adapterInfo.device, adapterInfo.description].filter(Boolean).join(', ');
  return { adapter, isSoftware: adapterInfo.isFallbackAdapter || /llvmpipe|swiftshader|basic render/i.test(adapter) };
}
