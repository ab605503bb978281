import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { Engine, generate, loadModel } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { collect, LLAMA } from './checkpoints.js';
import { describeEngine, ENDLESS } from './engine.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');
describeEngine(device, ['llama'], 3);

/** What ten more tokens add. The count at a token's arrival would depend on how far ahead the loop then is. */
async function dispatchesOfTen(start) {
  const count = async (maxTokens) => {
    const before = device.stats().dispatches;
    await collect(start([1, 2, 3], { ...ENDLESS, maxTokens }));
    return device.stats().dispatches - before;
  };
  await count(4);
  return (await count(14)) - (await count(4));
}

test('a lone request takes no more dispatches for a token than generate does', async () => {
  using model = await loadModel(LLAMA, { device });
  using engine = new Engine(model);
  const alone = await dispatchesOfTen((...request) => generate(model, ...request));
  expect(alone).toBeGreaterThan(0);
  expect(await dispatchesOfTen((...request) => engine.generate(...request))).toBeLessThanOrEqual(alone);
});

test('after a lost device, every pending request rejects', async () => {
  const engine = new Engine(await loadModel(LLAMA, { device }), { maxSequences: 1 });
  const loops = [1, 2, 3].map((id) => engine.generate([id, id], { ...ENDLESS, maxTokens: 30 }));
  const [first, ...others] = [loops[0].next(), ...loops.slice(1).map(collect)];
  const outcomes = Promise.allSettled(others);
  await first;
  gpuDeviceOf(device).destroy();
  const all = [...(await Promise.allSettled([collect(loops[0]), engine.generate([1]).next()])), ...(await outcomes)];
  expect(all.map(({ reason }) => reason?.name)).toEqual(Array(4).fill('DeviceLostError'));
});
