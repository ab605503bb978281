import { bytesPerElement } from '@tensorloom/core';
import { DownloadError, type Progress } from '@tensorloom/io';
import { loadModel, loadTokenizer } from '@tensorloom/models';
import { CACHE_NAME } from '../protocol.js';
import { deviceOf } from './backends.js';
import type { Handler } from './job.js';
import { shelf, shelve } from './shelf.js';

const isWeights = (file: string) => file.includes('.safetensors');

/** Loads the chosen model, unless it is the one at hand. */
export const load: Handler<'load'> = async ({ source, backend, weights }, { emit, signal }) => {
  const key = JSON.stringify([source, backend, weights]);
  if (shelf.loaded?.key === key) return;

  const device = await deviceOf(backend);
  const [place, hub] =
    source.kind === 'hub' ? [source.name, { endpoint: source.endpoint, cacheDir: CACHE_NAME }] : [source.files, {}];
  const onProgress = (progress: Progress) => {
    // Two models may not fit, so the old one goes, but only now: a wrong name or folder has failed, and cost nothing.
    if (shelf.loaded && isWeights(progress.file)) shelve('loaded', undefined);
    emit(progress);
  };
  const options = { ...hub, onProgress, signal };
  const tokenizer = await loadTokenizer(place, options).catch((error) => reword(error, source.name));
  const format = weights === 'int8' || weights === 'int4' ? { quantize: weights } : { dtype: weights };
  const model = await loadModel(place, { ...options, ...format, device, kind: 'language' });

  const variables = [...new Set(model.stateDict().values())];
  const bytes = variables.reduce((total, { size, dtype }) => total + size * bytesPerElement(dtype), 0);
  const isUncached = source.kind === 'hub' && !(await hasCachedWeights(source.name));
  const summary = { name: source.name, backend, bytes, contextLength: model.contextLength, isUncached };
  shelve('loaded', { key, model, tokenizer, summary, dispose: () => model.dispose() });
};

/** A private window or a full disk refuses large files, and loading goes on without a word. */
async function hasCachedWeights(id: string): Promise<boolean> {
  const requests = await globalThis.caches
    ?.open(CACHE_NAME)
    .then((cache) => cache.keys())
    .catch(() => []);
  const folder = `/${id.replace('/', '--')}/`;
  return requests?.some(
    ({ url }) => url.includes(folder) && url.endsWith('.safetensors') && !url.includes('/.absent/'),
  );
}

/** The hub refuses an unknown name as it does a private one, and the library's advice of tokens and folders is for Node. */
function reword(error: unknown, name: string): never {
  const status = error instanceof DownloadError ? error.status : undefined;
  if (status === 404) throw new Error(`The hub has no model "${name}" with a tokenizer.json.`, { cause: error });
  if (status !== 401 && status !== 403) throw error;
  const advice = 'Check the name. If it is private or gated, download its folder and drop that here.';
  throw new Error(`The hub has no public model "${name}". ${advice}`, { cause: error });
}
