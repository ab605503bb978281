import { DeviceError, messageOf } from '@tensorloom/core/backend';

export const NO_ADAPTER_ADVICE =
  process.platform === 'linux'
    ? "install the Vulkan loader (libvulkan1) and your GPU's Vulkan driver"
    : "update your GPU's driver";

/** Dawn rounds timestamps to 65 µs by default, which hides most kernels from a profile. */
const DAWN_FLAGS = ['disable-dawn-features=timestamp_quantization'];

/** Held for good: Dawn crashes if this is collected while one of its devices is in use. */
let dawn: GPU | undefined;

/** The runtime's own WebGPU if it has one, as Deno does, and otherwise Dawn from the `webgpu` package. */
export async function findGpu(): Promise<GPU> {
  if (globalThis.navigator?.gpu) return globalThis.navigator.gpu;
  const { create } = await import('webgpu').catch((cause) => {
    const reason = messageOf(cause).split('\n')[0];
    throw new DeviceError(`the 'webgpu' package did not load (${reason}); run \`npm install webgpu\``, { cause });
  });
  dawn ??= create(DAWN_FLAGS);
  return dawn;
}
