import { describe } from '../data/arguments.js';
import { noteRegistration, otherCopyHint } from '../data/copies.js';
import { DeviceError, messageOf } from '../data/errors.js';
import { Device } from './device.js';
import type { BackendPlugin } from './interface.js';

/** A row of `listBackends()`. */
export interface BackendStatus {
  readonly name: string;
  readonly status: 'registered' | 'starting' | 'ready' | 'unavailable' | 'lost';
  /** Why it is unavailable or lost. */
  readonly reason?: string;
}

interface Entry {
  readonly plugin: BackendPlugin;
  device?: Device;
  starting?: Promise<Device>;
  failure?: string;
}

/** Version 2 only adds what a backend has to ask for, by `offers`. */
const API_VERSIONS = [1, 2];

const entries = new Map<string, Entry>();
let current: Device | undefined;

/** Makes a backend available to `init` and `getDevice`. It starts nothing. Registering an equal one again is harmless. */
export function registerBackend(plugin: BackendPlugin): void {
  checkPlugin(plugin);
  noteRegistration();
  const taken = entries.get(plugin.name)?.plugin;
  if (!taken) entries.set(plugin.name, { plugin });
  else if (!samePlugin(taken, plugin)) {
    throw new DeviceError(
      `registerBackend: a different backend is already registered as '${plugin.name}'. ` +
        'Give this one another name, or unregister that one first.',
    );
  }
}

/** Disposes of the backend's device, if it was started, and forgets the backend. */
export async function unregisterBackend(name: string): Promise<void> {
  const entry = entries.get(name);
  if (!entry) return;
  entries.delete(name);
  if (entry.starting) await entry.starting.catch(() => {});
  if (current === entry.device) current = undefined;
  await entry.device?.dispose();
}

/** The named backend's device, started if need be: anew after it was lost or disposed. */
export async function getDevice(name: string): Promise<Device> {
  const entry = entries.get(name);
  if (!entry) {
    const known = entries.size > 0 ? `there are ${[...entries.keys()].join(', ')}` : 'call registerBackend first';
    throw new DeviceError(`getDevice: no backend is registered as ${describe(name)}; ${known}.${otherCopyHint()}`);
  }
  if (entry.device && !entry.device.loss) return entry.device;
  entry.starting ??= start(entry).finally(() => {
    entry.starting = undefined;
  });
  return entry.starting;
}

/** Starts the best registered backend that can start, and makes it the default. */
export async function init(): Promise<Device> {
  if (entries.size === 0) {
    throw new DeviceError(
      `init: no backend is registered. Call registerBackend first, for instance with cpu() from @tensorloom/backend-cpu.${otherCopyHint()}`,
    );
  }
  const ranked: { name: string; priority: number }[] = [];
  for (const [name, entry] of entries) {
    const priority = await priorityOf(entry);
    if (priority !== undefined) ranked.push({ name, priority });
  }
  for (const { name } of ranked.sort((a, b) => b.priority - a.priority)) {
    const device = await getDevice(name).catch(() => undefined);
    if (!device) continue;
    current = device;
    return device;
  }
  const reasons = listBackends().map(({ name, reason }) => `\n  ${name}: ${reason}`);
  throw new DeviceError(`init: no backend could start.${reasons.join('')}`);
}

/** The device that new tensors go to unless they name another. */
export function defaultDevice(): Device {
  if (current) return current;
  throw new DeviceError(`There is no default device. Register a backend, then \`await init()\`.${otherCopyHint()}`);
}

/** Sends new tensors to `device`. */
export function setDefaultDevice(device: Device): void {
  current = checkDevice('setDefaultDevice', device);
}

/** Every registered backend, and how it stands. */
export function listBackends(): BackendStatus[] {
  return [...entries].map(([name, { device, starting, failure }]) => {
    if (starting) return { name, status: 'starting' };
    if (failure !== undefined) return { name, status: 'unavailable', reason: failure };
    if (device?.loss?.reason === 'lost') return { name, status: 'lost', reason: device.loss.message };
    return { name, status: device && !device.loss ? 'ready' : 'registered' };
  });
}

/** The devices that are started and usable. */
export function readyDevices(): Device[] {
  return [...entries.values()].flatMap(({ device }) => (device && !device.loss ? [device] : []));
}

/** The default device, or `undefined` before there is one. */
export function peekDefaultDevice(): Device | undefined {
  return current;
}

export function checkDevice(op: string, device: unknown): Device {
  if (device instanceof Device) return device;
  throw new DeviceError(`${op}: expected a device from \`await getDevice(name)\`, not ${describe(device)}`);
}

async function start(entry: Entry): Promise<Device> {
  const { plugin, device: previous } = entry;
  try {
    // A lost device still holds the backend's own resources.
    await previous?.dispose().catch(() => {});
    const device = new Device(plugin, await plugin.start());
    if (previous && current === previous) current = device;
    entry.device = device;
    entry.failure = undefined;
    return device;
  } catch (cause) {
    entry.failure = messageOf(cause);
    throw new DeviceError(`Backend '${plugin.name}' cannot start: ${entry.failure}`, { cause });
  }
}

async function priorityOf(entry: Entry): Promise<number | undefined> {
  const { plugin, device } = entry;
  if (!plugin.probe || (device && !device.loss)) {
    return (await getDevice(plugin.name).catch(() => undefined))?.info.priority;
  }
  try {
    entry.failure = undefined;
    return await plugin.probe();
  } catch (error) {
    entry.failure = messageOf(error);
    return undefined;
  }
}

function checkPlugin(plugin: BackendPlugin): void {
  if (typeof plugin?.start !== 'function' || typeof plugin.name !== 'string' || typeof plugin.kind !== 'string') {
    const hint = typeof plugin === 'function' ? '; call the function to get one, as in cpu()' : '';
    throw new DeviceError(
      `registerBackend: expected a plugin with kind, name and start, not ${describe(plugin)}${hint}`,
    );
  }
  const { name, apiVersion, memoryLimit } = plugin;
  if (!API_VERSIONS.includes(apiVersion)) {
    throw new DeviceError(
      `registerBackend: '${name}' has apiVersion ${apiVersion}, but this @tensorloom/core needs ${API_VERSIONS.join(' or ')}. ` +
        'Install matching versions of the two.',
    );
  }
  if (memoryLimit !== undefined && !(typeof memoryLimit === 'number' && memoryLimit > 0)) {
    throw new DeviceError(
      `registerBackend: memoryLimit must be a positive number of bytes, not ${describe(memoryLimit)}`,
    );
  }
}

function samePlugin(a: BackendPlugin, b: BackendPlugin): boolean {
  return a.kind === b.kind && a.memoryLimit === b.memoryLimit && sameSetting(a.options ?? {}, b.options ?? {});
}

/** Compares plain data by content, and anything else, such as a `GPUDevice`, by identity. */
function sameSetting(a: unknown, b: unknown): boolean {
  if (!isPlainData(a) || !isPlainData(b)) return Object.is(a, b);
  return Object.keys({ ...a, ...b }).every((key) => sameSetting(a[key], b[key]));
}

function isPlainData(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || (value instanceof Object && Object.getPrototypeOf(value) === Object.prototype);
}
