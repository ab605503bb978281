import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { Engine, generate, loadModel } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { collect, LLAMA } from './checkpoints.js';
import { describeEngine, ENDLESS, promptOf, randomOf } from './engine.suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await init();
describeEngine(device, ['gpt2', 'llama', 'mistral', 'qwen3-moe', 'gemma3', 'phi3']);

const model = await loadModel(LLAMA, { device });
const turns = async (count) => {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
};

/** Runs a request that arrives late, and may end badly. Gives what it got, and how much of its lone answer that should be. */
async function misbehave(engine, prompt, options, { delay, fate, after }) {
  await turns(delay);
  const controller = new AbortController();
  const processLogits = (_, ids) => {
    if (ids.length - prompt.length === after) throw new Error('throws');
  };
  const tokens = engine.generate(prompt, {
    ...options,
    signal: controller.signal,
    ...(fate === 'throws' && { processLogits }),
  });
  const ids = [];
  try {
    for await (const id of tokens) {
      if (ids.push(id) !== after) continue;
      if (fate === 'breaks') return { ids, outcome: fate };
      if (fate === 'aborts') controller.abort(new Error(fate));
      if (fate === 'dawdles') await turns(20);
    }
    return { ids, outcome: 'ends' };
  } catch (error) {
    return { ids, outcome: error.message };
  }
}

test.each([0, 1, 2, 3, 4, 5])(
  'schedule %i of arrivals, aborts and errors in a small pool harms nobody',
  async (seed) => {
    const random = randomOf(seed);
    const before = device.stats().liveBytes;
    const engine = new Engine(model, { maxSequences: 2 + random(4), cacheTokens: 64 + 16 * random(4), stepTokens: 16 });
    const plans = Array.from({ length: 14 }, () => {
      const prompt = [...promptOf(model, 18 * random(2), random(2)), ...promptOf(model, 1 + random(6), random(1000))];
      const maxTokens = 2 + random(39);
      const settings = [{}, { seed: random(1000) }, { topK: 4, presencePenalty: 0.4, seed: random(1000) }][random(3)];
      const fate = ['ends', 'ends', 'dawdles', 'breaks', 'aborts', 'throws'][random(6)];
      return [
        prompt,
        { ...ENDLESS, ...settings, maxTokens },
        { delay: random(6), fate, after: 1 + random(maxTokens - 1) },
      ];
    });
    const results = await Promise.all(plans.map((plan) => misbehave(engine, ...plan)));
    expect(engine.stats()).toMatchObject({ running: 0, waiting: 0, paused: 0, takenPages: 0 });
    await turns(2);
    engine.dispose();
    expect(device.stats().liveBytes).toBeLessThanOrEqual(before);

    for (const [index, [prompt, options, { fate, after }]] of plans.entries()) {
      const alone = await collect(generate(model, prompt, options));
      const isWhole = fate === 'ends' || fate === 'dawdles';
      expect(results[index]).toEqual(
        isWhole ? { ids: alone, outcome: 'ends' } : { ids: alone.slice(0, after), outcome: fate },
      );
    }
  },
);

test('2,000 requests leave memory flat, and a warm engine compiles nothing', async () => {
  using engine = new Engine(model, { maxSequences: 8, cacheTokens: 256, stepTokens: 32 });
  const wave = async (number) => {
    const ask = (_, index) => {
      const options = { ...ENDLESS, maxTokens: 1 + (index % 3), temperature: index % 2, seed: index };
      return collect(engine.generate(promptOf(model, 1 + (index % 19), 100 * number + index), options));
    };
    await Promise.all(Array.from({ length: 100 }, ask));
    await turns(2);
    const { liveBytes, liveTensors, kernelsCompiled } = device.stats();
    return { liveBytes, liveTensors, kernelsCompiled };
  };
  await wave(0);
  const warm = await wave(1);
  for (let number = 2; number < 19; number++) await wave(number);
  const last = await wave(19);
  expect(last.kernelsCompiled).toBe(warm.kernelsCompiled);
  expect(last.liveTensors).toBeLessThanOrEqual(warm.liveTensors);
  expect(last.liveBytes).toBeLessThanOrEqual(warm.liveBytes);
});
