import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { chat, loadModel, loadTokenizer } from '@tensorloom/models';

registerBackend(wasm({ threads: 1 }));

/** `files` is a folder: the bytes of each file, by its name. */
export async function reply(files, options) {
  await init();
  const folder = new Map(Object.entries(files).map(([name, bytes]) => [name, new Blob([Uint8Array.from(bytes)])]));
  return chat(await loadModel(folder), await loadTokenizer(folder), [{ role: 'user', content: 'Hello' }], options)
    .result;
}
