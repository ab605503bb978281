import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Device } from '@tensorloom/core';
import { generate, type LanguageModel, loadModel } from '@tensorloom/models';
import { KVCache, Module } from '@tensorloom/nn';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { letFinalizersRun } from '../../../test/steady-counts.js';
import { collect, editedCheckpoint, freshDevice, LLAMA, llama } from './checkpoints.js';

let device: Device;
let model: LanguageModel;
beforeEach(async ({ task }) => {
  device = await freshDevice({ task });
  model = await loadModel(LLAMA);
});
afterEach(() => vi.restoreAllMocks());

const { prompt, greedy } = llama;
const run = (options = {}, ids = prompt) => collect(generate(model, ids, { maxTokens: 4, stopTokens: [], ...options }));

/** How often `work` runs the model's code, besides once for its prompt. */
async function tracesIn(work) {
  const passes = vi.spyOn(KVCache, 'inLockstep').mockClear();
  await work();
  return passes.mock.calls.length - 1;
}

test("one trace serves later calls, whatever their prompts and settings, and a caller's cache of that length", async () => {
  expect(await tracesIn(run)).toBe(1);
  expect(await tracesIn(() => run({ topP: 0.5, topK: 9, maxTokens: 7 }, [1, 2]))).toBe(0);
  const cache = model.createCache();
  expect(await tracesIn(async () => expect(await run({ cache })).toEqual(greedy.slice(0, 4)))).toBe(0);
  expect(await cache[1].length.item()).toBe(prompt.length + 4);
});

test('caches of many lengths each get a plan, and no warning', async () => {
  const warn = vi.spyOn(console, 'warn');
  for (let maxLength = 4; maxLength < 16; maxLength++) {
    const cache = model.createCache({ maxLength });
    expect(await tracesIn(() => run({ cache, maxTokens: 1 }, [1]))).toBe(1);
  }
  expect(warn).not.toHaveBeenCalled();
});

test("its own cache is rounded up, to four lengths in a doubling and within the model's context", async () => {
  const long = await loadModel(await editedCheckpoint({ max_position_embeddings: 3000 }, undefined, LLAMA));
  const createCache = vi.spyOn(long, 'createCache').mockImplementation(() => {
    throw new RangeError();
  });
  for (const maxTokens of [1, 255, 256, 2048, 2600]) {
    await expect(collect(generate(long, [1], { maxTokens }))).rejects.toThrow(RangeError);
  }
  expect(createCache.mock.calls.map(([{ maxLength }]) => maxLength)).toEqual([256, 256, 512, 2560, 3000]);
});

test.each([
  ['a weight', () => model.norm.weight.assign(model.norm.weight.neg())],
  ['the order of the layers', () => model.layers.reverse()],
  ['a layer', () => Object.assign(model.layers[0], { mlp: model.layers[1].mlp })],
  ['a field that is defined', () => Object.defineProperty(model.layers[1], 'mlp', { value: model.layers[0].mlp })],
  [
    'the packing of a layer',
    () => {
      const layer = model.layers[1].mlp.down_proj;
      layer.quantize({ groupSize: 8 });
      layer.packed.ranges.assign(layer.packed.ranges.mul(-9));
    },
  ],
])('it follows a change of %s', async (_, change) => {
  const before = await run();
  change();
  const after = await run();
  expect(after).not.toEqual(before);
  expect(after).toEqual(await run({ cache: false }));
});

test.each([
  [
    'layer',
    (inner, steer) => {
      class Steered extends Module {
        inner = inner;
        forward(x) {
          return steer(this.inner.forward(x));
        }
      }
      model.norm = new Steered();
    },
  ],
  ['object', (inner, steer) => Object.assign(model, { norm: { forward: (x) => steer(inner.forward(x)) } })],
  [
    'method',
    (inner, steer) => {
      const forward = inner.forward.bind(inner);
      inner.forward = (x) => steer(forward(x));
    },
  ],
  [
    'method on a prototype',
    (inner, steer) => {
      const { forward } = inner;
      vi.spyOn(Object.getPrototypeOf(inner), 'forward').mockImplementation(function (x) {
        return this === inner ? steer(forward.call(this, x)) : forward.call(this, x);
      });
    },
  ],
])("a user's own %s may read what it likes, and with `compile` is traced for each call", async (_, install) => {
  let factor = 1;
  install(model.norm, (x) => x.mul(factor));
  expect(await run({ compile: true })).toEqual(greedy.slice(0, 4));
  factor = -1;
  expect(await run({ compile: true })).toEqual(await run({ cache: false }));
  expect(await run()).toEqual(await run({ cache: false }));
});

test('the step keeps no cache alive, not even that of the abandoned loop that traced it', async () => {
  const { liveBytes } = device.stats();
  letFinalizersRun();
  await generate(model, prompt).next();
  expect(device.stats().liveBytes).toBeGreaterThan(liveBytes);
  setFlagsFromString('--expose-gc');
  const isFreed = () => {
    runInNewContext('gc')();
    expect(device.stats().liveBytes).toBe(liveBytes);
  };
  await vi.waitFor(isFreed, { timeout: 10_000 });
  expect(await tracesIn(async () => expect(await run()).toEqual(greedy.slice(0, 4)))).toBe(0);
});

test('disposing the model frees all, and ends a loop that is under way', async () => {
  const tokens = generate(model, prompt, { stopTokens: [] });
  await tokens.next();
  model.dispose();
  await expect(collect(tokens)).rejects.toMatchObject({
    name: 'DisposedError',
    message: 'generate: the model was disposed',
  });
  expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});
