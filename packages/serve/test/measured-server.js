// Serves tiny models in a process that holds nothing else. It sends its URL, and answers each message with its memory.
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { getHeapCodeStatistics } from 'node:v8';
import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { Engine, loadModel, loadTokenizer } from '@tensorloom/models';
import { serve } from '@tensorloom/serve/server';

registerBackend(wasm({ threads: 1 }));
const device = await init();

async function load(name) {
  const folder = fileURLToPath(new URL(`../../models/test/fixtures/${name}`, import.meta.url));
  return { name, model: await loadModel(folder), tokenizer: await loadTokenizer(folder) };
}
const { model, ...language } = await load('tiny-llama');
// Small steps come in few shapes, so that the plans for all are made early.
const engine = new Engine(model, { maxSequences: 2, stepTokens: 16, cacheTokens: 256 });
const { url } = await serve({ language: { ...language, engine }, embedding: await load('tiny-bert'), port: 0 });

process.on('message', async () => {
  while (engine.stats().running + engine.stats().waiting > 0) await setTimeout(20);
  // Finalizers run between collections, and let more go.
  for (let i = 0; i < 3; i++) await setTimeout(20, globalThis.gc());
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  // V8 goes on compiling for thousands of requests.
  const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } = getHeapCodeStatistics();
  process.send({ hostBytes: heapUsed + arrayBuffers - code - bytecode, ...device.stats(), ...engine.stats() });
});
process.send(url);
