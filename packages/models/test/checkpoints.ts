import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import { defaultDevice, getDevice, registerBackend, setDefaultDevice } from '@tensorloom/core';
import { openRepository, saveSafetensors } from '@tensorloom/io';
import { loadModel } from '@tensorloom/models';
import { dequantize, quantize } from '@tensorloom/nn';
import { expect, onTestFinished } from 'vitest';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

export const fixture = (name) => join(import.meta.dirname, 'fixtures', name);

/** What Python computed with a model. */
export const recorded = (name) => readJson(fixture(`${name}.expected.json`));

export const [TINY, LLAMA, BIASED_LLAMA, BERT] = ['gpt2', 'llama', 'llama-biased', 'bert'].map((name) =>
  fixture(`tiny-${name}`),
);
export const [tiny, llama, bert] = ['tiny-gpt2', 'tiny-llama', 'tiny-bert'].map(recorded);

export function editJson(folder, file, settings) {
  writeFileSync(join(folder, file), JSON.stringify({ ...readJson(join(folder, file)), ...settings }));
}

export const renamed = (weights, rename) => new Map([...weights].map(([name, value]) => [rename(name), value]));

/** Makes a new CPU device the default. Its counts do not move when the garbage of other tests is collected. */
export async function freshDevice({ task }) {
  registerBackend(cpu({ name: task.id }));
  setDefaultDevice(await getDevice(task.id));
  return defaultDevice();
}

export const refusal = (name, message) => ({ name, message: expect.stringMatching(message) });

/** A copy of a tiny checkpoint with other settings, and with its Map of weights passed through `edit`. */
export async function editedCheckpoint(settings, edit, source = TINY, device = undefined) {
  const folder = mkdtempSync(join(tmpdir(), 'tensorloom-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(source, folder, { recursive: true });
  editJson(folder, 'config.json', settings);
  if (edit) {
    const tensors = new Map();
    await (await openRepository(source)).readWeights({ add: (name, tensor) => tensors.set(name, tensor) }, { device });
    await saveSafetensors(edit(tensors), join(folder, 'model.safetensors'));
  }
  return folder;
}

export async function collect(tokens) {
  const ids = [];
  for await (const id of tokens) ids.push(id);
  return ids;
}

/** Gives the largest error. A NaN fails. */
export async function expectWithin(actual, expected, tolerance) {
  const values = await actual.data();
  expect(values).toHaveLength(expected.length);
  const error = expected.reduce((worst, value, i) => Math.max(worst, Math.abs(values[i] - value)), 0);
  expect(error).toBeLessThan(tolerance);
  return error;
}

/** A quantised model, and a float one whose blocks' matrices and embedding of tokens have been rounded in the same way. */
export async function loadPackedAndUnpacked(folder, quantization, device) {
  const unpacked = await loadModel(folder, { device });
  const upright = (weight) => (folder === TINY ? weight.transpose() : weight);
  for (const [name, weight] of unpacked.parameters()) {
    if (/(wte|embed_tokens|word_embeddings)\./.test(name)) weight.assign(dequantize(quantize(weight, { bits: 8 })));
    if (weight.ndim !== 2 || !/\.\d+\./.test(name)) continue;
    weight.assign(upright(dequantize(quantize(upright(weight), { bits: quantization === 'int8' ? 8 : 4 }))));
  }
  return [await loadModel(folder, { device, quantize: quantization }), unpacked];
}
