import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { Engine, generate, loadModel } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { collect, LLAMA } from './checkpoints.js';
import { describeEngine, ENDLESS } from './engine.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');
describeEngine(device, ['llama'], 3);

/** The dispatches between two tokens, once the loop is under way. */
async function dispatchesOfStep(tokens) {
  const totals = [];
  for await (const _ of tokens) totals.push(device.stats().dispatches);
  return totals[4] - totals[3];
}

test('a lone request takes no more dispatches for a token than generate does', async () => {
  using model = await loadModel(LLAMA, { device });
  using engine = new Engine(model);
  const request = [[1, 2, 3], { ...ENDLESS, maxTokens: 10 }];
  const alone = await dispatchesOfStep(generate(model, ...request));
  expect(alone).toBeGreaterThan(0);
  expect(await dispatchesOfStep(engine.generate(...request))).toBeLessThanOrEqual(alone);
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
