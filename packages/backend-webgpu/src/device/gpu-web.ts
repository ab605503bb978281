import { DeviceError } from '@tensorloom/core/backend';

import type { Runtime } from './runtime.js';

export const NO_ADAPTER_ADVICE = "the browser's GPU may be switched off or on its block list";

export async function findGpu(_boundsChecks: boolean): Promise<Runtime> {
  const gpu = globalThis.navigator?.gpu;
  if (gpu) return { gpu, isOurs: false };
  throw new DeviceError('navigator.gpu is missing: WebGPU needs a browser that has it, and an https or localhost page');
}
