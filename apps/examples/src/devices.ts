import { cpu } from '@tensorloom/backend-cpu';
import { webgpu } from '@tensorloom/backend-webgpu';
import { type Device, getDevice, init, listBackends, registerBackend } from '@tensorloom/core';
import { UsageError } from './command.js';

/** Registers the backends that the examples run on, and gives the names of all that are registered. */
export function registerBackends(): string[] {
  registerBackend(webgpu());
  registerBackend(cpu());
  return listBackends().map(({ name }) => name);
}

/** Starts the backend that `--backend` names, or else the best one that can start. */
export function startDevice(name: string | undefined): Promise<Device> {
  const names = registerBackends();
  if (name === undefined) return init();
  if (!names.includes(name)) throw new UsageError(`Unknown backend '${name}'. The backends are: ${names.join(', ')}.`);
  return getDevice(name);
}
