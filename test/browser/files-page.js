// Runs in the browser, as a user's own module would.
import { wasm } from '@tensorloom/backend-wasm';
import { init, ones, registerBackend } from '@tensorloom/core';
import { loadSafetensors, openRepository } from '@tensorloom/io';

export { listCachedModels, removeCachedModel } from '@tensorloom/io';

export async function read(endpoint, files) {
  const repository = await openRepository('owner/model', { endpoint, retries: 0 });
  return repository.together(async () => {
    const uploads = [];
    for (const file of files) uploads.push((await repository.readJson(file)).n);
    return uploads;
  });
}

/** The last value of each tensor in `names`, loaded from a URL, or from a `Blob` of it. */
export async function lastValues(url, names, asBlob) {
  registerBackend(wasm({ threads: 1 }));
  await init();
  const source = asBlob ? await (await fetch(url)).blob() : url;
  const { tensors } = await loadSafetensors(source, { dtype: 'float16', filter: (name) => names.includes(name) });
  return Promise.all([...tensors.values()].map((tensor) => tensor.slice(-1).item()));
}

/** Makes and forgets 5 GiB of tensors. Gives the last value that it read, and whether a timer ran meanwhile. */
export async function forget(threads) {
  registerBackend(wasm({ threads }));
  await init();
  const x = ones([2 ** 22]);
  const result = { last: 0, hasTimerRun: false };
  setTimeout(() => Object.assign(result, { hasTimerRun: true }));
  for (let step = 0; step < 320; step++) result.last = await x.add(step).slice(-1).item();
  return { ...result };
}
