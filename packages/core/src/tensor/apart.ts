import { Device } from '../device/device.js';
import type { BackendPlugin } from '../device/interface.js';
import { uncovered } from './coverage.js';
import { scope } from './scope.js';
import { withTrace } from './tracing.js';

/** Starts a backend for a library's own use. It is not registered, so `init` and `listBackends` never see it. */
export async function privateDevice(plugin: BackendPlugin): Promise<Device> {
  return new Device(plugin, await plugin.start());
}

/**
 * Calls `fn` in a scope, with its ops run at once even while a function is being traced. It is for work on tensors of its own
 * that gives plain values, which a trace then takes as fixed.
 */
export function apart<Result>(fn: () => Result): Result {
  return withTrace(undefined, () => uncovered(() => scope(fn)));
}
