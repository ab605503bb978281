import {
  check,
  type Device,
  type DType,
  manualSeed,
  randn,
  scope,
  Tensor,
  tensor,
  where,
  zeros,
} from '@tensorloom/core';
import { backendOf } from '@tensorloom/core/backend';
import { range } from '@tensorloom/core/toolkit';
import { generate } from '@tensorloom/models';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { BatchChooser } from '../src/generation/batch-chooser.js';
import { Chooser, disposePick } from '../src/generation/chooser.js';
import { NO_TOKEN } from '../src/generation/sampler.js';
import { collect } from './checkpoints.js';

const CONTEXTS = 5;
const TOKENS = 6;
const QWEN = { temperature: 0.7, topK: 20, topP: 0.8, repetitionPenalty: 1.05 };
const DRAWS = [{}, { temperature: 1 }, { temperature: 0.6, topP: 0.9 }];
const USUAL = [
  ...DRAWS,
  QWEN,
  { topK: 64 },
  { topK: 3, temperature: 5, logprobs: 0 },
  { repetitionPenalty: 3 },
  { presencePenalty: 1, frequencyPenalty: 0.7, temperature: 0.2, logprobs: 3 },
  { frequencyPenalty: -2, repetitionPenalty: 1.5, topP: 0.5 },
];
const RARE = [
  { minP: 0.2, logprobs: 1 },
  { topK: 65 },
  { logitBias: { 9: 12 }, repetitionPenalty: 1.3 },
  { logprobs: 21 },
  { generationConfig: { no_repeat_ngram_size: 1 } },
];

/** Its logits depend on the last token alone, and are the same to the bit in any batch. */
function bigramModel(device: Device, vocabSize: number, dtype: DType) {
  const table = scope(() => randn([CONTEXTS, vocabSize], { seed: 1, device }).mul(3).cast(dtype));
  return {
    device,
    vocabSize,
    contextLength: 100,
    stopTokens: [],
    createCache: () => [],
    forward: (ids) => table.take(ids.slice([0, null], [-1, null]).remainder(CONTEXTS), 0, { outOfRange: 'ignore' }),
    [Symbol.dispose]: () => table.dispose(),
  };
}

function seededRandom(seed: number) {
  let state = seed;
  return (below: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** `generate` would sample if it were given a seed and nothing else. */
function requestOf(model, settings, seed: number) {
  const samples = ['temperature', 'topK', 'topP', 'minP'].some((key) => key in settings);
  const options = { ...(samples && { seed }), ...settings, ...('logprobs' in settings && { onLogprobs() {} }) };
  const prompt = [seed % 7, 9, seed % 11];
  const text = { length: prompt.length, budget: TOKENS, stopTokens: new Set<number>(), ids: () => [...prompt] };
  return { options, prompt, chooser: new Chooser(model, options, text), tokens: [] };
}

/** One step for these requests, or gaps. The logits are those after each one's last token. */
async function step(model, batch: BatchChooser, requests, spoil = (logits: Tensor) => logits) {
  const lasts = requests.map((request) => [request?.tokens.at(-1)?.id ?? request?.prompt.at(-1) ?? 0]);
  using logits = scope(() =>
    spoil(model.forward(tensor(lasts, { dtype: 'int32', device: model.device })).reshape([requests.length, -1])),
  );
  const before = model.device.stats();
  const pick = batch.pick(
    logits,
    requests.map((request) => request?.chooser),
  );
  const after = model.device.stats();
  const reads = Promise.all([pick.read(), pick.choices.array()]);
  pick.dispose();
  const [tokens, choices] = await reads;
  for (const [row, request] of requests.entries()) request?.tokens.push(tokens[row]);
  return { tokens, choices, dispatches: after.dispatches - before.dispatches };
}

/** Requests come late, change their rows and sit steps out, until each has its tokens. */
async function runSchedule(model, batch: BatchChooser, settings, seed: number, sizes: readonly number[]) {
  const random = seededRandom(seed);
  const requests = settings.map((each, index) => requestOf(model, each, seed + index));
  const isLive = (request) => request?.tokens.length < TOKENS;
  let rows = [];
  while (requests.some(isLive)) {
    if (!rows.every(isLive) || rows.length === 0 || random(2) === 0) {
      const waiting = [...requests.filter(isLive).slice(0, 6), undefined];
      rows = range(sizes[random(sizes.length)]).map(() => waiting.splice(random(waiting.length), 1)[0]);
    }
    await step(model, batch, rows);
    for (const request of rows) if (request && !isLive(request)) request.chooser.dispose();
  }
  return requests;
}

async function expectLoneTokens(model, { options, prompt, tokens }) {
  const logprobs = [];
  const onLogprobs = options.onLogprobs && ((token) => logprobs.push(token));
  const ids = await collect(
    generate(model, prompt, { ...options, onLogprobs, maxTokens: tokens.length, cache: false }),
  );
  expect(
    tokens.map(({ id }) => id),
    JSON.stringify(options),
  ).toEqual(ids);
  const near = ({ id, logprob }) => ({ id, logprob: expect.closeTo(logprob, 4) });
  expect(tokens.flatMap((token) => token.logprobs ?? [])).toEqual(
    logprobs.map((token) => ({ ...near(token), top: token.top.map(near) })),
  );
}

/** `sizes` are the numbers of rows that the schedules use. Each costs a WebGPU adapter some shaders. */
export function describeBatchChooser(device: Device, vocabSize: number, sizes: readonly number[]) {
  const [size] = sizes;

  function setUp(dtype: DType = 'float16', requests?: number) {
    const model = bigramModel(device, vocabSize, dtype);
    const batch = new BatchChooser(model, requests);
    const dispose = () => {
      batch.dispose();
      model[Symbol.dispose]();
    };
    return { model, batch, [Symbol.dispose]: dispose };
  }

  describe(`a batch chooser on ${device.name}`, () => {
    afterEach(() => void vi.restoreAllMocks());

    test('gives each request the tokens that it gets alone, and frees all', async () => {
      const { liveTensors, liveBytes } = device.stats();
      {
        // With room for the counts of one request, the store has to grow.
        using setup = setUp('float16', 1);
        const { model, batch } = setup;
        const requests = await runSchedule(model, batch, [QWEN, ...USUAL.toReversed(), ...RARE, QWEN], 1, sizes);
        for (const request of requests) await expectLoneTokens(model, request);
      }
      expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
    });

    test('compiles nothing and takes no more memory, once it has seen each setting by itself', async () => {
      using setup = setUp();
      const { model, batch } = setup;
      for (const rows of sizes) {
        for (const settings of [...USUAL, {}]) {
          const request = requestOf(model, settings, 0);
          await step(
            model,
            batch,
            range(rows).map((row) => (row === 0 ? request : undefined)),
          );
          request.chooser.dispose();
        }
      }
      const { kernelsCompiled, liveBytes } = device.stats();
      const prepare = vi.spyOn(backendOf('test', device), 'prepare');
      // A stage only calls these while it is traced.
      const traced = ['topK', 'shiftRight', 'logSoftmax', 'equal'].map((op) => vi.spyOn(Tensor.prototype, op));
      for (const seed of [2, 3]) await runSchedule(model, batch, [...USUAL, ...USUAL], seed, sizes);
      await step(model, batch, Array(size).fill(undefined));
      for (const spy of [prepare, ...traced]) expect(spy).not.toHaveBeenCalled();
      expect(device.stats()).toMatchObject({ kernelsCompiled, liveBytes });
    });

    test.each([
      ['greedy', [{}], 2],
      ['mixed draws', DRAWS, 4],
      ["Qwen's", [QWEN], 10],
    ])('a step of %s settings takes as many dispatches for 16 rows as for one', async (_, settings, most) => {
      using setup = setUp();
      const { model, batch } = setup;
      const counts = [];
      for (const rows of [1, 16]) {
        const requests = range(rows).map((row) => requestOf(model, settings.at(-1 - (row % settings.length)), row));
        await step(model, batch, requests);
        counts.push((await step(model, batch, requests)).dispatches);
        for (const { chooser } of requests) chooser.dispose();
      }
      expect(counts[1]).toBe(counts[0]);
      expect(counts[0]).toBeLessThanOrEqual(most);
    });

    test.each([...DRAWS, RARE[0], RARE[2]])(
      'a lone request with %o takes the dispatches that it takes in generate',
      async (settings) => {
        using setup = setUp();
        const { model, batch } = setup;
        const [batched, alone] = [0, 0].map((seed) => requestOf(model, settings, seed));
        await step(model, batch, [batched]);
        const { dispatches } = await step(model, batch, [batched]);
        using logits = zeros([vocabSize], { dtype: 'float16', device });
        const before = device.stats().dispatches;
        disposePick(alone.chooser.pickAhead(() => logits));
        expect(dispatches).toBe(device.stats().dispatches - before);
        await expectLoneTokens(model, batched);
        for (const { chooser } of [batched, alone]) chooser.dispose();
      },
    );

    test('logits that are not numbers spoil their own row alone', async () => {
      using setup = setUp();
      const { model, batch } = setup;
      for (const settings of [...DRAWS, QWEN, RARE[0]]) {
        const requests = range(size).map((row) => requestOf(model, settings, row));
        const isSpoiled = (row: number, id: number) => row === 1 && id === 70;
        const mask = range(size).map((row) => range(vocabSize).map((id) => isSpoiled(row, id)));
        const spoil = (logits) => where(tensor(mask, { device }), Number.NaN, logits);
        const { tokens, choices } = await step(model, batch, requests, spoil);
        expect(tokens[1].id).toBe(NO_TOKEN);
        expect(choices[1]).toEqual([NO_TOKEN, expect.toSatisfy((id) => id >= 0 && id < vocabSize)]);
        expect(choices[2]).toEqual([tokens[2].id, tokens[2].id]);
        await expectLoneTokens(model, requests[2]);
        for (const { chooser } of requests) chooser.dispose();
      }
    });

    test('a failed step does not harm a request that sat it out', async () => {
      using setup = setUp();
      const { model, batch } = setup;
      const [bystander, failing] = [1, 2].map((seed) => requestOf(model, { ...QWEN, repetitionPenalty: 3 }, seed));
      await step(model, batch, [bystander]);
      // The check covers all that the scope keeps, and this is the first batch of its size.
      const rows = range(size).map((row) => (row === 0 ? failing.chooser : undefined));
      const pick = scope(() => {
        const logits = zeros([size, vocabSize], { dtype: 'float16', device });
        check(logits.isNan(), 'the step failed');
        return batch.pick(logits, rows);
      });
      await expect(pick.read()).rejects.toThrow(/the step failed/);
      pick.dispose();
      failing.chooser.dispose();
      await step(model, batch, Array(size).fill(undefined).with(1, bystander));
      await step(model, batch, [bystander]);
      await expectLoneTokens(model, bystander);
      bystander.chooser.dispose();
    });

    test('a lone request with no seed follows manualSeed as generate does', async () => {
      using setup = setUp();
      const { model, batch } = setup;
      const request = requestOf(model, { topP: 0.9, seed: undefined }, 0);
      manualSeed(4);
      for (const _ of range(TOKENS)) await step(model, batch, [request]);
      manualSeed(4);
      await expectLoneTokens(model, request);
      request.chooser.dispose();
    });
  });
}
