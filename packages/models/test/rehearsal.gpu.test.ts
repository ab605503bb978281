import { manualSeed, rand } from '@tensorloom/core';
import { backendOf } from '@tensorloom/core/backend';
import { saveSafetensors } from '@tensorloom/io';
import { generate, loadModel } from '@tensorloom/models';
import { afterEach, expect, test, vi } from 'vitest';
import { start, startReference, stopAll, stopRunningKernels } from '../../backend-webgpu/test/devices.js';
import { collect, editedCheckpoint, fixture, LLAMA, renamed, TINY } from './checkpoints.js';

afterEach(stopAll);

async function savedPacked() {
  const folder = await editedCheckpoint({}, undefined, LLAMA);
  const packed = await loadModel(folder, { device: await startReference(), quantize: 'int8' });
  await saveSafetensors(packed.stateDict(), `${folder}/model.safetensors`);
  return folder;
}

/** Only its last layer of four has a window. */
async function lateWindow() {
  const doubled = (weights) =>
    new Map([...weights, ...renamed(weights, (name) => name.replace(/\.([01])\./, (_, n) => `.${+n + 2}.`))]);
  const settings = { num_hidden_layers: 4, max_window_layers: 3, layer_types: null };
  return editedCheckpoint(settings, doubled, fixture('tiny-qwen2'), await startReference());
}

test.each([
  ['GPT-2 in floats', () => TINY, {}],
  ['Llama, packed as it loads', () => LLAMA, { quantize: 'int4', dtype: 'float16' }],
  ['Llama, saved packed', savedPacked, {}],
  ['Qwen2, with two kinds of layer', lateWindow, {}],
])('loading %s compiles all that a short prompt needs, and leaves no trace', async (_, folderOf, options) => {
  const folder = await folderOf();
  const device = await start();
  stopRunningKernels(device);
  const precompile = vi.spyOn(backendOf('test', device), 'precompile');
  manualSeed(1);
  const model = await loadModel(folder, options);
  const drawn = rand([1], { device: await startReference() });
  await vi.waitFor(() => expect(precompile.mock.calls.some(([, repeats]) => repeats)).toBe(true));
  await Promise.all(precompile.mock.results.map(({ value }) => value));

  const { kernelsCompiled } = device.stats();
  expect(await collect(generate(model, Array(24).fill(1), { maxTokens: 5, stopTokens: [] }))).toHaveLength(5);
  expect(device.stats().kernelsCompiled).toBe(kernelsCompiled);
  model.dispose();
  expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  manualSeed(1);
  expect(await drawn.item()).toBe(await rand([1], { device: drawn.device }).item());
});
