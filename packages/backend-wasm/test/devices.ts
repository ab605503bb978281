import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend, unregisterBackend } from '@tensorloom/core';
import { onTestFinished } from 'vitest';

let started = 0;

/** A device that lasts as long as the test. */
export function startDevice(plugin, options = {}) {
  const name = `${plugin.name}-${started++}`;
  registerBackend(plugin({ name, ...options }));
  onTestFinished(() => unregisterBackend(name));
  return getDevice(name);
}

export const startWasm = (options = {}) => startDevice(wasm, options);
