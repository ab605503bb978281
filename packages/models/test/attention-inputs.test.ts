import { defaultDevice, keep, scope, tensor } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { scaledDotProductAttention } from '@tensorloom/nn';
import { beforeEach, expect, test, vi } from 'vitest';
import { expectWithin, freshDevice, LLAMA, TINY } from './checkpoints.js';

beforeEach(freshDevice);

const someIds = () => tensor([[5, 80, 17, 200, 3]], { dtype: 'int32' });

test.each([
  ['GPT-2', TINY, (model) => model.h.map(({ attn }) => attn.c_proj)],
  ['Llama', LLAMA, (model) => model.layers.map(({ self_attn }) => self_attn.o_proj)],
])("onAttention gives what each of %s's layers attends with", async (_, folder, projectionsOf) => {
  const model = await loadModel(folder);
  const used = [];
  for (const projection of projectionsOf(model)) {
    const forward = projection.forward.bind(projection);
    vi.spyOn(projection, 'forward').mockImplementation((attended) => {
      used.push(attended.data());
      return forward(attended);
    });
  }
  const repeated = [];
  const onAttention = ({ q, k, v, scale }) =>
    repeated.push(keep(scaledDotProductAttention(q, k, v, { causal: true, scale }).transpose(1, 2)));
  const before = defaultDevice().stats().liveTensors;
  scope(() => void model.forward(someIds(), { onAttention }));

  expect(repeated).toHaveLength(2);
  expect(defaultDevice().stats().liveTensors).toBe(before + 2);
  for (const [layer, output] of repeated.entries()) await expectWithin(output, [...(await used[layer])], 1e-6);
});

test('an onAttention that is no function is refused', async () => {
  const model = await loadModel(TINY);
  expect(() => model.forward(someIds(), { onAttention: true })).toThrow(/onAttention must be a function, but is true/);
});
