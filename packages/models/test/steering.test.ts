import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Device, tensor } from '@tensorloom/core';
import { generate, type LanguageModel, loadModel } from '@tensorloom/models';
import { KVCache, Module } from '@tensorloom/nn';
import { beforeEach, describe, expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { collect, editedCheckpoint, editJson, freshDevice, LLAMA, refusal, TINY } from './checkpoints.js';
import { folders, steeringSuite } from './steering.suite.js';

let device: Device;
let model: LanguageModel;
beforeEach(async ({ task }) => {
  device = await freshDevice({ task });
  model = await loadModel(TINY);
});

const { prompt } = folders;
const run = (options, ids = prompt, on = model) => collect(generate(on, ids, { maxTokens: 12, ...options }));
const FEW = { maxTokens: 4 };
const CACHES = { own: () => true, no: () => false, 'a borrowed': () => model.createCache() };

async function modelWith(settings, file = 'generation_config.json') {
  const folder = await editedCheckpoint({});
  if (file === 'config.json') rmSync(join(folder, 'generation_config.json'));
  editJson(folder, file, settings);
  return loadModel(folder);
}

/** A model that predicts the same at every step. */
function constantModel(logits, contextLength = 5000) {
  const createCache = ({ maxLength }) => [new KVCache({ numKvHeads: 1, headDim: 1, maxLength })];
  const fixed = tensor([[logits]]);
  return { device, vocabSize: logits.length, contextLength, stopTokens: [], createCache, forward: () => fixed.add(0) };
}

steeringSuite(() => device);

describe("a folder's settings", () => {
  describe.each(folders.settings)('$settings in $file gives the tokens of transformers', (each) => {
    for (const [name, cache] of Object.entries(CACHES)) {
      test(`with ${name} cache`, name === 'own' ? {} : THOROUGH, async () => {
        const steered = await modelWith(each.settings, each.file);
        expect(await run({ cache: cache() }, each.prompt, steered)).toEqual(each.tokens);
      });
    }
  });

  test.each(folders.stops)('stop tokens follow transformers: %j', async ({ config, generationConfig, stopTokens }) => {
    const folder = await editedCheckpoint({ eos_token_id: undefined, ...config }, null, LLAMA);
    rmSync(join(folder, 'generation_config.json'));
    if (generationConfig) writeFileSync(join(folder, 'generation_config.json'), JSON.stringify(generationConfig));
    expect((await loadModel(folder)).stopTokens).toEqual(stopTokens);
  });

  test('the caller has the last word, and chooses how to sample', async () => {
    const steered = await modelWith({ repetition_penalty: 1.7, do_sample: true, temperature: 9, num_beams: 1 });
    expect(await run({}, prompt, steered)).toEqual(folders.settings[0].tokens);
    const off = [
      { repetitionPenalty: 1 },
      { generationConfig: false },
      { generationConfig: { repetition_penalty: null } },
    ];
    const plain = await run({});
    for (const options of off) expect(await run(options, prompt, steered)).toEqual(plain);
  });

  test.each([
    ['num_beams', 4],
    ['penalty_alpha', 0.6],
    ['stop_strings', ['\n']],
    ['repetition_penalty', -1],
    ['bad_words_ids', [[999]]],
  ])('%s of %j loads, and generate refuses it until it is turned off', async (key, value) => {
    const steered = await modelWith({ [key]: value });
    const error = refusal('FormatError', new RegExp(`generationConfig: \\{ ${key}: null \\}`));
    await expect(run({}, prompt, steered)).rejects.toMatchObject(error);
    expect(await run({ ...FEW, generationConfig: { [key]: null } }, prompt, steered)).toEqual(await run(FEW));
  });
});

describe('penalties', () => {
  test('presence counts a new token once, frequency each time, and neither the prompt', async () => {
    const constant = constantModel([3, 2.4, 0]);
    expect(await run({ maxTokens: 4, presencePenalty: 1 }, [0], constant)).toEqual([0, 1, 0, 0]);
    expect(await run({ maxTokens: 7, frequencyPenalty: 1.1 }, [0], constant)).toEqual([0, 1, 0, 1, 0, 1, 2]);
  });

  test('they go on unbroken when the cache is regrown', async () => {
    const options = { maxTokens: undefined, frequencyPenalty: 1, compile: true };
    const ids = await run(options, [0], constantModel([0.75, 0.5, 0.25], 1040));
    expect(ids).toEqual(Array.from({ length: 1039 }, (_, i) => i % 3));
  });

  test('they know what earlier calls left in a cache, and ask for what forward put there', async () => {
    const { tokens } = folders.settings[0];
    const [cache, options] = [model.createCache(), { repetitionPenalty: 1.7 }];
    await run({ cache, maxTokens: 0 }, prompt.slice(0, 3));
    for await (const _ of generate(model, prompt.slice(3), { cache, ...options })) break;
    expect(await run({ cache, maxTokens: 10, ...options }, [tokens[1]])).toEqual(tokens.slice(2));

    const filled = model.createCache();
    const cachedIds = prompt.slice(0, -1);
    model.forward(tensor([cachedIds], { dtype: 'int32' }), { cache: filled });
    const goOn = (more) => run({ cache: filled, ...options, ...more }, prompt.slice(-1));
    await expect(goOn({})).rejects.toMatchObject(refusal('ArgumentError', /repetitionPenalty needs .* cachedIds/));
    await expect(goOn({ cachedIds: [1] })).rejects.toThrow(/cachedIds has 1 ids, but the cache holds 6/);
    expect(await goOn({ cachedIds })).toEqual(tokens);
  });

  test('to rule out every token is an error', async () => {
    const logitBias = new Map([0, 1].map((id) => [id, -Infinity]));
    await expect(run({ logitBias }, [0], constantModel([1, 2]))).rejects.toThrow(/every token is ruled out/);
  });
});

test.each([
  [{ minP: 0.45 }, [1, 2, 3]],
  [{ minP: 0.45, temperature: 0.5 }, [1, 3]],
  [{ minP: 1 }, [1]],
  [{ minP: 0.6, topP: 0.5 }, [1, 3]],
  [{ minP: 0.1, topP: 0.5, topK: 3 }, [1, 3]],
  [{ minP: 0.6, topP: 0.95 }, [1, 3]],
])('%o draws from the tokens %j', async (options, expected) => {
  const ids = await run({ maxTokens: 80, seed: 1, ...options }, [0], constantModel([0.1, 0.4, 0.2, 0.3].map(Math.log)));
  expect([...new Set(ids)].sort()).toEqual(expected);
});

test("log-probabilities are the model's own, of the tokens that are yielded", async () => {
  const reports = [];
  const options = {
    logprobs: 2,
    onLogprobs: (token) => reports.push(token),
    logitBias: { 0: 9 },
    frequencyPenalty: 20,
  };
  await run({ ...options, stopTokens: [1] }, [0], constantModel([0.1, 0.6, 0.3].map((p) => Math.log(p) + 5)));
  const at = (id, p) => ({ id, logprob: expect.closeTo(Math.log(p), 5) });
  expect(reports).toEqual([{ ...at(0, 0.1), top: [at(1, 0.6), at(2, 0.3)] }]);
});

describe.each(Object.entries(CACHES))('with %s cache', (_, makeCache) => {
  test.each([false, true])('processLogits is called once for each token (async: %s)', async (isAsync) => {
    const [cache, texts] = [makeCache(), []];
    const choose = (logits, ids) => logits.add(tensor(texts.push(ids), { dtype: 'int32' }).oneHot(301).mul(99));
    const processLogits = isAsync
      ? async (logits, ids) => Float32Array.from(await logits.data()).fill(99, texts.push(ids), texts.length + 1)
      : choose;
    await run({ maxTokens: 2, processLogits: (logits) => choose(logits, []) });
    texts.length = 0;
    const { liveTensors } = device.stats();
    expect(await run({ cache, processLogits, maxTokens: 3, repetitionPenalty: 1.1 })).toEqual([1, 2, 3]);
    expect(texts).toEqual([prompt, [...prompt, 1], [...prompt, 1, 2]]);
    await run({ ...FEW, processLogits: (logits) => Promise.resolve().then(() => logits.neg()) });
    await expect(run({ processLogits: (logits) => logits.sum() })).rejects.toThrow(/processLogits must give/);
    expect(device.stats().liveTensors).toBe(liveTensors);
  });

  test("a wrapper's own state is never frozen, nor read a token early", async () => {
    let offset = 0;
    class Counting extends Module {
      inner = model;
      device = device;
      vocabSize = 301;
      contextLength = 48;
      stopTokens = [];
      #calls = 0;
      createCache = (options) => model.createCache(options);
      forward(ids, options) {
        const favourite = tensor(++this.#calls + offset, { dtype: 'int32' });
        return this.inner.forward(ids, options).add(favourite.oneHot(301).mul(99));
      }
    }
    const ids = [];
    for await (const id of generate(new Counting(), prompt, { cache: makeCache(), maxTokens: 4 })) {
      ids.push(id);
      offset += 10;
    }
    expect(ids).toEqual([1, 12, 23, 34]);
  });
});

test('the loaded model inside a wrapper still takes its compiled step', async () => {
  const { vocabSize, contextLength, stopTokens } = model;
  const [createCache, forward] = [model.createCache.bind(model), model.forward.bind(model)];
  const wrapper = { device, vocabSize, contextLength, stopTokens, createCache, forward };
  const measure = async (on, options = {}) => {
    const { dispatches } = device.stats();
    return { ids: await run(options, prompt, on), dispatches: device.stats().dispatches - dispatches };
  };
  const watched = { ...wrapper, forward: (ids, options) => forward(ids, { ...options, onAttention() {} }) };
  const [wrapped, uncompiled] = [await measure(wrapper), await measure(watched)];
  expect(wrapped.ids).toEqual(uncompiled.ids);
  expect(wrapped.dispatches).toBeLessThan(uncompiled.dispatches);
});

test.each([
  ['ends', (tokens) => tokens.next(), 2],
  ['is left', (tokens) => tokens.return(), 8],
  ['is aborted', (_, controller) => controller.abort(), 8],
])('when a loop that does not run ahead %s, its cache holds all that it yielded', async (_, end, maxTokens) => {
  const options = { repetitionPenalty: 1.7, compile: false };
  const [{ tokens: expected }, cache, controller] = [folders.settings[0], model.createCache(), new AbortController()];
  await run({ ...options, cache, maxTokens: 0 }, prompt.slice(0, 2));
  const tokens = generate(model, prompt.slice(2), { ...options, cache, maxTokens, signal: controller.signal });
  await tokens.next();
  await tokens.next();
  await end(tokens, controller);
  expect(await run({ ...options, cache, maxTokens: 9 }, [expected[2]])).toEqual(expected.slice(3));
  await tokens.return();
  expect(await cache[0].length.item()).toBe(prompt.length + 12);
});

test.each([
  [{ minP: 2 }, /minP must be/],
  [{ repetitionPenalty: 0 }, /repetitionPenalty must be/],
  [{ frequencyPenalty: NaN }, /frequencyPenalty must be/],
  [{ logitBias: [1] }, /logitBias must be an object/],
  [{ logitBias: { the: 1 } }, /logitBias holds 'the'/],
  [{ logitBias: { 301: 1 } }, /logitBias holds 301/],
  [{ logitBias: { 1: Infinity } }, /finite or -Infinity/],
  [{ logprobs: 2 }, /logprobs needs onLogprobs/],
  [{ generationConfig: { beams: 1 } }, /unknown option 'beams'/],
  [{ generationConfig: { num_beams: 2 } }, /num_beams is 2, but that is not supported/],
])('%o is refused', async (options, message) => {
  await expect(run(options)).rejects.toMatchObject(refusal('ArgumentError', message));
});

test('an abort ends the wait for processLogits, and frees all', async () => {
  const controller = new AbortController();
  const { liveTensors } = device.stats();
  const processLogits = () => new Promise(() => setTimeout(() => controller.abort(new Error('enough'))));
  await expect(run({ processLogits, signal: controller.signal })).rejects.toThrow('enough');
  expect(device.stats().liveTensors).toBe(liveTensors);
});

test('an onLogprobs that rejects ends the loop with its error', async () => {
  await expect(run({ onLogprobs: () => Promise.reject(new Error('full')) })).rejects.toThrow('full');
});
