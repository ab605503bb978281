import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { type BackendPlugin, type Device, getDevice, listBackends, registerBackend } from '@tensorloom/core';
import { PRIORITY } from '@tensorloom/core/backend';
import type { Backend, BackendName } from '../protocol.js';
import { type Handler, tell } from './job.js';
import { releaseAllOn } from './shelf.js';

export const plugins: Record<BackendName, BackendPlugin> = { webgpu: webgpu(), wasm: wasm(), cpu: cpu() };
for (const plugin of Object.values(plugins)) registerBackend(plugin);

const watched = new WeakSet<Device>();

/** The backend's device: a new one after a loss, of which the page hears. */
export async function deviceOf(backend: BackendName): Promise<Device> {
  const device = await getDevice(backend);
  if (!watched.has(device)) {
    watched.add(device);
    device.lost.then(({ message }) => {
      releaseAllOn(backend);
      tell({ type: 'lost', backend, message });
    });
  }
  return device;
}

export const backends: Handler<'backends'> = () => Promise.all((Object.keys(plugins) as BackendName[]).map(tryToStart));

export async function tryToStart(name: BackendName): Promise<Backend> {
  // A failure is not lost: listBackends() keeps its reason.
  const info = (await deviceOf(name).catch(() => undefined))?.info;
  const reason = listBackends().find((each) => each.name === name)?.reason;
  return { name, info, reason, isSoftwareGpu: info?.priority === PRIORITY.softwareGpu };
}
