import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend, unregisterBackend } from '@tensorloom/core';
import { onTestFinished } from 'vitest';

let started = 0;

/** A device that lasts as long as the test. */
export function startWasm(options = {}) {
  const name = `wasm-${started++}`;
  registerBackend(wasm({ name, ...options }));
  onTestFinished(() => unregisterBackend(name));
  return getDevice(name);
}
