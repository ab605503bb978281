import { bytesPerElement } from '@tensorloom/core';
import { DownloadError, type Progress } from '@tensorloom/io';
import { loadModel, loadTokenizer } from '@tensorloom/models';
import { CACHE_NAME, type ModelChoice } from '../protocol.js';
import { deviceOf } from './backends.js';
import type { Context, Handler } from './job.js';
import { type Loaded, shelf, shelve } from './shelf.js';

export const load: Handler<'load'> = async (choice, context) => void (await modelFor(choice, context));

/** The chosen model, which is loaded unless it is the one at hand. */
export async function modelFor(choice: ModelChoice, { emit, signal }: Context<Progress>): Promise<Loaded> {
  const { source, backend, weights } = choice;
  const key = JSON.stringify([source, backend, weights]);
  if (shelf.loaded?.key === key) return shelf.loaded;

  const device = await deviceOf(backend);
  const [place, hub] =
    source.kind === 'hub' ? [source.name, { endpoint: source.endpoint, cacheDir: CACHE_NAME }] : [source.files, {}];
  const options = { ...hub, onProgress: emit, signal };
  const tokenizer = await loadTokenizer(place, options).catch((error) => reword(error, source.name));

  // Two models may not fit, so the old one goes first. A mistyped name has failed by now, and has cost nothing.
  shelve('loaded', undefined);
  const format = weights === 'int8' || weights === 'int4' ? { quantize: weights } : { dtype: weights };
  const model = await loadModel(place, { ...options, ...format, device, kind: 'language' });

  const variables = [...new Set(model.stateDict().values())];
  const bytes = variables.reduce((total, { size, dtype }) => total + size * bytesPerElement(dtype), 0);
  const summary = { name: source.name, backend, bytes, contextLength: model.contextLength };
  const loaded = { key, model, tokenizer, summary, dispose: () => model.dispose() };
  shelve('loaded', loaded);
  return loaded;
}

/** The hub refuses an unknown name as it does a private one, and the library's advice of a token is for Node. */
function reword(error: unknown, name: string): never {
  if (!(error instanceof DownloadError && (error.status === 401 || error.status === 403))) throw error;
  const advice = 'Check the name. If it is private or gated, download its folder and drop that here.';
  throw new Error(`The hub has no public model "${name}". ${advice}`, { cause: error });
}
