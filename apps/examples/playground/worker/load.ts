import { ArgumentError, bytesPerElement } from '@tensorloom/core';
import { DownloadError, type Progress } from '@tensorloom/io';
import { loadModel, loadTokenizer, pipeline } from '@tensorloom/models';
import type { Module } from '@tensorloom/nn';
import type { LoadedModel, ModelChoice } from '../protocol.js';
import { deviceOf } from './backends.js';
import { isDownloaded, isWeights } from './downloads.js';
import { explainDownload } from './explain.js';
import type { Context, Handler } from './job.js';
import { shelf, shelve } from './shelf.js';

/** Someone is watching the page, and can press the button again. */
const RETRIES = 2;

export const load: Handler<'load'> = (choice, job) =>
  loadUnlessAtHand(choice, job).catch((error) => {
    const { source } = choice;
    if (error instanceof DownloadError && source.kind === 'hub') throw new Error(explainDownload(error, source));
    if (!(error instanceof ArgumentError && error.message.includes('packed already'))) throw error;
    throw new Error('This model is quantised already. Set “Weights” to float32 or float16, and it stays as small.');
  });

async function loadUnlessAtHand(choice: ModelChoice, { emit, signal }: Context<Progress>): Promise<void> {
  const { source, backend, weights, task } = choice;
  const [place, key] = [task ? 'pipeline' : 'loaded', JSON.stringify(choice)] as const;
  if (shelf[place]?.key === key) return;

  const onProgress = (progress: Progress) => {
    // Two models may not fit, so the old one goes, but only now: a wrong name or folder has failed, and cost nothing.
    if (shelf[place] && isWeights(progress.file)) shelve(place, undefined);
    emit(progress);
  };
  const [files, hub] =
    source.kind === 'hub'
      ? [source.name, { endpoint: source.endpoint, revision: source.revision, retries: RETRIES }]
      : [source.files, {}];
  const access = { ...hub, file: source.gguf, signal };
  const format = weights === 'int8' || weights === 'int4' ? { quantize: weights } : { dtype: weights };
  const options = { ...access, ...format, onProgress, device: await deviceOf(backend) };

  if (task) {
    const call = await pipeline(task, files, options);
    const summary = { ...(await summarize(choice, call.model)), task };
    return shelve('pipeline', {
      key,
      summary,
      call: call as (...args: unknown[]) => Promise<unknown>,
      dispose: call.dispose,
    });
  }
  const tokenizer = await loadTokenizer(files, { ...access, onProgress: emit });
  const model = await loadModel(files, { ...options, kind: 'language' });
  const abilities = { contextLength: model.contextLength, hasChatTemplate: tokenizer.hasChatTemplate };
  const summary = { ...(await summarize(choice, model)), ...abilities };
  shelve('loaded', { key, summary, model, tokenizer, dispose: () => model.dispose() });
}

async function summarize({ source, backend }: ModelChoice, model: Pick<Module, 'stateDict'>): Promise<LoadedModel> {
  const variables = [...new Set(model.stateDict().values())];
  return {
    name: source.gguf ?? source.name,
    backend,
    bytes: variables.reduce((total, { size, dtype }) => total + size * bytesPerElement(dtype), 0),
    // A private window or a full disk refuses large files, and loading goes on without a word.
    isUncached: source.kind === 'hub' && !(await isDownloaded(source)),
  };
}
