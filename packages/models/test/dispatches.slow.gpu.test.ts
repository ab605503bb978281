import { webgpu } from '@tensorloom/backend-webgpu';
import { compile, getDevice, registerBackend, zeros } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { editedCheckpoint, renamed } from './checkpoints.js';
import { tinyOf } from './families.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');

function planOf(model, tokens) {
  using cache = model.createCache();
  using step = compile((ids) => model.forward(ids, { cache }));
  return step.explain(zeros([1, tokens], { dtype: 'int32', device }));
}

test.each([
  ['mistral', 5],
  ['qwen2', 5],
  ['phi3', 5],
  ['qwen3', 10],
  ['gemma3', 14],
  ['qwen3-moe', 15],
])('a layer of %s adds %i dispatches to a decoding step', async (family, dispatches) => {
  const { folder } = tinyOf(family);
  using model = await loadModel(folder, { device });
  const types = model.config.layer_types;
  const settings = { num_hidden_layers: 4, layer_types: types && [...types, ...types] };
  const twice = (weights) =>
    new Map([...weights, ...renamed(weights, (name) => name.replace(/layers\.(\d)/, (_, n) => `layers.${+n + 2}`))]);
  using deeper = await loadModel(await editedCheckpoint(settings, twice, folder, device), { device });
  const [few, many] = [model, deeper].map((each) => Number(planOf(each, 1).match(/(\d+) steps on/)[1]));
  expect((many - few) / 2).toBe(dispatches);
});

test.each([
  [1, undefined],
  [60, undefined],
  [1, 'int4'],
  [60, 'int4'],
])('for %i tokens, each stack of experts is read in place (quantize: %s)', async (tokens, quantize) => {
  using model = await loadModel(tinyOf('qwen3-moe').folder, { device, quantize });
  // Two layers have two stacks each.
  expect(planOf(model, tokens).match(/picked by|= gatherMatmul\(/g)).toHaveLength(4);
});
