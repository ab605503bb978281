import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, init, registerBackend } from '@tensorloom/core';
import type { Progress } from '@tensorloom/io';
import { Engine, embed, loadModel, loadTokenizer } from '@tensorloom/models';
import type { Flags } from './flags.js';

/** Starts the device, and loads the models that the flags name. */
export async function loadModels(flags: Flags) {
  const { backend, file, dtype, quantize, maxSequences, cacheTokens } = flags;
  for (const plugin of [webgpu(), wasm(), cpu()]) registerBackend(plugin);
  const device = await (backend ? getDevice(backend) : init());
  console.error(`Running on ${device.name}: ${device.info.adapter}`);

  async function loadLanguage(id: string) {
    const source = { file, onProgress: showProgress(id) };
    const tokenizer = await loadTokenizer(id, source);
    const model = await loadModel(id, { ...source, kind: 'language', device, dtype, quantize });
    return { name: flags.name ?? id, engine: new Engine(model, { maxSequences, cacheTokens }), tokenizer };
  }

  async function loadEmbedding(id: string) {
    const source = { onProgress: showProgress(id) };
    const tokenizer = await loadTokenizer(id, source);
    const model = await loadModel(id, { ...source, kind: 'encoder', device, dtype });
    // A model that `embed` refuses must stop the start, and not every request.
    (await embed(model, tokenizer, [])).dispose();
    return { name: flags.embeddingName ?? id, model, tokenizer };
  }

  // The smaller model goes first, so that a mistake in its name shows early.
  const embedding = flags.embeddingModel ? await loadEmbedding(flags.embeddingModel) : undefined;
  return { device, embedding, language: flags.model ? await loadLanguage(flags.model) : undefined };
}

/** A server's output is mostly read as a log, so a long download gets a plain line now and then. */
function showProgress(id: string): (progress: Progress) => void {
  console.error(`Loading ${id}`);
  let shown = Date.now();
  return ({ file, loaded, total }) => {
    if (Date.now() - shown < 5000) return;
    shown = Date.now();
    console.error(`  ${file}: ${Math.round(loaded / 1e6)}${total ? ` of ${Math.round(total / 1e6)}` : ''} MB`);
  };
}
