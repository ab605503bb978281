import { gpuDeviceOf } from '@tensorloom/backend-webgpu';
import { DeviceLostError, getDevice, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { KVCache } from '@tensorloom/nn';
import { afterEach, expect, test } from 'vitest';
import { countCreations, start, stopAll, stopRunningKernels } from '../../backend-webgpu/test/devices.js';
import { BIASED_LLAMA, collect, editedCheckpoint } from './checkpoints.js';

const OPTIONS = { maxTokens: 5000, stopTokens: [], temperature: 0 };

afterEach(stopAll);

test('5,000 generated tokens keep memory level, and make nothing new once they are under way', async () => {
  const device = await start();
  const model = await loadModel(await editedCheckpoint({ max_position_embeddings: 8192 }, undefined, BIASED_LLAMA));
  // What the host allocates does not depend on the values, and a software adapter would take a minute over them.
  stopRunningKernels(device);
  const made = countCreations(device);
  const states = [];
  for await (const _ of generate(model, [3, 4, 5], OPTIONS)) {
    const { liveTensors, liveBytes, pooledBytes } = device.stats();
    states.push(JSON.stringify({ liveTensors, liveBytes, pooledBytes, ...made }));
  }
  expect(states).toHaveLength(5000);
  // The last token queues no step after it.
  expect([...new Set(states.slice(100, -1))]).toEqual([states[100]]);
});

/** It counts round and round, up to 2. */
function countingModel(device) {
  const logits = tensor([0, 1, 0, 0, 0, 1, 1, 0, 0], { shape: [3, 3], device });
  return {
    device,
    vocabSize: 3,
    contextLength: 8192,
    stopTokens: [],
    createCache: ({ maxLength }) => [new KVCache({ numKvHeads: 1, headDim: 1, maxLength, device })],
    forward: (ids) => logits.take(ids),
  };
}

test('a loss during generation rejects it, and a model on the fresh device generates again', async () => {
  const model = countingModel(await start());
  const seen = [];
  const interrupted = async () => {
    for await (const id of generate(model, [0], OPTIONS)) if (seen.push(id) === 4) gpuDeviceOf(model.device).destroy();
  };
  await expect(interrupted()).rejects.toThrow(DeviceLostError);
  // The next token may have reached the host before the loss.
  expect(seen).toEqual([1, 2, 0, 1, 2].slice(0, Math.max(4, seen.length)));
  await expect(collect(generate(model, [0], OPTIONS))).rejects.toThrow(DeviceLostError);
  const fresh = countingModel(await getDevice('webgpu'));
  expect(await collect(generate(fresh, [0], { ...OPTIONS, maxTokens: seen.length }))).toEqual(seen);
});
