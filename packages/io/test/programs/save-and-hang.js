// Saves to the path that it is given. Once a part of the file is written, it says so and goes no further.
import { cpu } from '@tensorloom/backend-cpu';
import { init, ones, registerBackend } from '@tensorloom/core';
import { saveNpy, saveSafetensors } from '@tensorloom/io';

function hang() {
  console.log('halfway');
  return new Promise((resolve) => setTimeout(resolve, 60_000));
}

registerBackend({ ...cpu(), start: () => Object.assign(cpu().start(), { read: hang }) });
await init();
const [path] = process.argv.slice(2);
await (path.endsWith('.npy') ? saveNpy(ones([8]), path) : saveSafetensors({ x: ones([8]) }, path));
