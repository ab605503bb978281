import { DeviceError, messageOf, OutOfMemoryError } from '@tensorloom/core/backend';

/** A failure of some work on the GPU. */
export type Fault = DeviceError | OutOfMemoryError;

/** The pops come in reverse, so running out of memory is named before the validation errors that follow from it. */
const FILTERS: readonly GPUErrorFilter[] = ['validation', 'out-of-memory'];
/** Only the making of a pipeline can be an internal error, and each scope costs as much as several dispatches. */
export const COMPILER_FILTERS: readonly GPUErrorFilter[] = ['internal', ...FILTERS];

/**
 * Runs `action`, and resolves to what went wrong in it, if anything. WebGPU reports most failures only this way, and
 * later. The scopes are closed before it returns, so they never catch errors of the device's other users.
 */
export function watch(
  device: GPUDevice,
  what: string,
  action: () => void,
  filters = FILTERS,
): Promise<Fault | undefined> {
  let thrown: Fault | undefined;
  for (const filter of filters) device.pushErrorScope(filter);
  try {
    action();
  } catch (cause) {
    thrown = new DeviceError(`WebGPU could not ${what}: ${messageOf(cause)}`, { cause });
  }
  const popped = filters.map(() => device.popErrorScope().catch((cause) => ({ message: messageOf(cause) })));
  return Promise.all(popped).then(([memory, ...others]) => {
    if (memory) return new OutOfMemoryError(`The GPU has no memory left to ${what}: ${memory.message}`);
    const error = others.find(Boolean);
    return thrown ?? (error ? new DeviceError(`WebGPU could not ${what}: ${error.message}`) : undefined);
  });
}
