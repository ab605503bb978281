import { manualSeed, randn, tensor } from '@tensorloom/core';
import { Engine, generate, loadModel, registerArchitecture } from '@tensorloom/models';
import {
  ACTIVATIONS,
  MixtureOfExperts,
  readTransformer,
  splitHeads,
  transformerFamily,
} from '@tensorloom/models/blocks';
import { dequantize, Module, quantize } from '@tensorloom/nn';
import { beforeEach, expect, test } from 'vitest';
import { BERT, collect, editedCheckpoint, expectWithin, freshDevice, LLAMA, llama } from './checkpoints.js';

beforeEach(freshDevice);

test('a model of any kind has its config, which is no part of its state', async () => {
  const model = await loadModel(LLAMA);
  expect(model.config).toMatchObject({ model_type: 'llama', num_hidden_layers: 2 });
  expect(Object.keys(model)).not.toContain('config');
  expect((await loadModel(BERT)).config.model_type).toBe('bert');
});

test('a registered family makes its own layers, and the latest of a name is taken', async () => {
  class Skip extends Module {
    forward = (x) => x.add(0);
  }
  const read = (config) => ({ ...readTransformer(config), rope: () => undefined, layer: () => new Skip() });
  const withoutLayers = (weights) => new Map([...weights].filter(([name]) => !name.includes('layers')));
  const folder = await editedCheckpoint({ model_type: 'bigram' }, withoutLayers, LLAMA);
  await expect(loadModel(folder)).rejects.toThrow(/model_type is "bigram"/);

  registerArchitecture(
    'bigram',
    transformerFamily({ name: 'Old', read: (config) => config.refuse('vocab_size', 'no') }),
  );
  registerArchitecture('bigram', transformerFamily({ name: 'Bigram', read }));
  const [model, ids] = [await loadModel(folder), tensor([llama.prompt], { dtype: 'int32' })];
  const expected = model.embed_tokens.asLinear(model.norm.forward(model.embed_tokens.forward(ids)));
  await expectWithin(model.forward(ids), await expected.data(), 1e-6);
  expect(() => model.forward(ids.reshape([-1]))).toThrow(/^Bigram: /);
});

test.each([
  [['', { kind: 'language', plan() {} }], /modelType must be a name/],
  [['mine', { kind: 'language' }], /needs a function plan/],
  [['mine', { kind: 'video', plan() {} }], /one of language, encoder, classifier, seq2seq, speech/],
  [['mine', []], /needs a function plan/],
])('registerArchitecture refuses %j', (args, message) => {
  expect(() => registerArchitecture(...args)).toThrow(message);
});

test('experts with gate and up apart, each packed in its own way, give what joined floats give', async () => {
  manualSeed(0);
  const settings = { width: 32, inner: 32, activation: ACTIVATIONS.silu, experts: 4, expertsPerToken: 2 };
  const [joined, apart] = [new MixtureOfExperts(settings), new MixtureOfExperts({ ...settings, joined: false })];
  apart.gate.weight.assign(joined.gate.weight);
  for (const [name, whole, start, bits] of [
    ['gate_proj', joined.experts.gate_up_proj, 0, 4],
    ['up_proj', joined.experts.gate_up_proj, 32, 8],
    ['down_proj', joined.experts.down_proj, 0, 8],
  ]) {
    const packed = quantize(whole.weight.slice(null, [start, start + 32]).reshape([-1, 32]), { bits, groupSize: 32 });
    apart.experts[name].setPacked(packed);
    whole.weight.write(dequantize(packed).reshape([4, 32, 32]), { axis: 1, start });
  }
  const x = randn([2, 3, 32]);
  await expectWithin(apart.forward(x), await joined.forward(x).data(), 1e-6);
  expect([...apart.stateDict().keys()]).toContain('experts.up_proj.codes');
});

async function loadFamily(changes) {
  const read = (config) => ({ ...readTransformer(config), rope: () => undefined, ...changes });
  registerArchitecture('mine', transformerFamily({ name: 'Mine', read }));
  const withoutLayers = (weights) => new Map([...weights].filter(([name]) => !name.includes('layers')));
  return loadModel(await editedCheckpoint({ model_type: 'mine' }, withoutLayers, LLAMA));
}

test("a registered family's layers follow their state from call to call, in generate and in an engine", async () => {
  let shift = 0;
  class Shift extends Module {
    forward(x, pass) {
      const heads = splitHeads(x, 16);
      pass.attend(heads, heads, heads);
      return x.add(shift);
    }
  }
  const model = await loadFamily({ layer: () => new Shift(), kvHeads: 2 });
  const run = (cache) => collect(generate(model, llama.prompt, { maxTokens: 4, stopTokens: [], cache }));
  using engine = new Engine(model, { cacheTokens: 64 });
  const served = () => collect(engine.generate(llama.prompt, { maxTokens: 4, stopTokens: [] }));
  const before = await run(true);
  expect(await served()).toEqual(before);
  shift = 3;
  expect(await served()).toEqual(await run(false));
  expect(await run(true)).toEqual(await run(false));
  expect(await run(true)).not.toEqual(before);
});

test.each([
  [{ logitSoftCap: 30 }, /unknown option 'logitSoftCap'/],
  [{ windows: [4] }, /windows must be a list with a size or undefined for each layer/],
  [{ rope: {} }, /rope must be a function/],
  [{ layer: undefined }, /layer must be a function/],
])('a family that reads %j is refused', async (changes, message) => {
  await expect(loadFamily({ layer() {}, ...changes })).rejects.toThrow(message);
});
