import { wasm } from '@tensorloom/backend-wasm';
import { registerBackend } from '@tensorloom/core';
import { pipeline } from '@tensorloom/models';

registerBackend(wasm({ threads: 1 }));

/** `files` is a folder: the bytes of each file, by its name. */
export async function call(files, { task, inputs, options }) {
  const folder = new Map(Object.entries(files).map(([name, bytes]) => [name, new Blob([Uint8Array.from(bytes)])]));
  return (await pipeline(task, folder))(...inputs, options);
}
