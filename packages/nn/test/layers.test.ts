import { cpu } from '@tensorloom/backend-cpu';
import { getDevice, init, manualSeed, registerBackend, tensor, zeros } from '@tensorloom/core';
import { Embedding, LayerNorm, Linear, linear, rmsNorm } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
const device = await init();
const ids = (values) => tensor(values, { dtype: 'int32' });

test('linear is one kernel, over any leading axes', async () => {
  const weight = tensor([1, 2, 3, 4, 5, 6], { shape: [3, 2] });
  const [x, bias] = [tensor([1, 0, 1, -1], { shape: [2, 1, 2] }), tensor([10, 20, 30])];
  const before = device.stats();
  const y = linear(x, weight, bias);
  expect(device.stats()).toMatchObject({ dispatches: before.dispatches + 1, liveTensors: before.liveTensors + 1 });
  expect(await y.array()).toEqual([[[11, 23, 35]], [[9, 19, 29]]]);
  expect(await linear(tensor([1, 1]), weight, null).array()).toEqual([3, 7, 11]);
  expect(linear(zeros([0, 4, 2]), weight).shape).toEqual([0, 4, 3]);
  expect(() => linear(tensor([1, 1, 1]), weight)).toThrow(/got \[3\], \[3, 2\]/);
  expect(() => linear(x, weight, tensor([1]))).toThrow(/bias \[out\]/);
});

test("layers start as PyTorch's do", async () => {
  manualSeed(0);
  const layer = new Linear(400, 100);
  expect([layer.weight.shape, layer.bias.shape]).toEqual([[100, 400], [100]]);
  expect(await layer.weight.min().item()).toBeCloseTo(-0.05, 3);
  expect(await layer.weight.max().item()).toBeCloseTo(0.05, 3);
  expect(await layer.bias.std().item()).toBeCloseTo(0.05 / Math.sqrt(3), 2);
  expect(await new Embedding(400, 100).weight.std().item()).toBeCloseTo(1, 1);
  const norm = new LayerNorm(2, { dtype: 'float16' });
  expect([norm.weight.dtype, await norm.weight.array(), await norm.bias.array()]).toEqual(['float16', [1, 1], [0, 0]]);
});

test('options decide which parameters there are', () => {
  const names = (module) => [...module.parameters().keys()];
  expect(names(new Linear(2, 2, { bias: false }))).toEqual(['weight']);
  expect(names(new LayerNorm(2, { bias: false }))).toEqual(['weight']);
  expect(names(new LayerNorm(2, { elementwiseAffine: false }))).toEqual([]);
  expect(() => new Embedding(2, 2, { maxNorm: 1 })).toThrow(/unknown option 'maxNorm'/);
  expect(() => new Linear(2)).toThrow(/outFeatures must be a whole number above 0, but is undefined/);
  expect(() => new Linear(2, 2, { dtype: 'int32' })).toThrow(/must be floats/);
});

test('a layer holds only its parameters, and next to no memory if it is not initialised', async () => {
  const before = device.stats();
  const layer = new Linear(4096, 4096, { initialize: false });
  expect(device.stats().liveTensors).toBe(before.liveTensors + 2);
  expect(device.stats().liveBytes - before.liveBytes).toBeLessThan(1024);
  layer.bias.write(tensor([5]), { axis: 0, start: 1 });
  expect(await layer.bias.slice([0, 3]).array()).toEqual([0, 5, 0]);
});

test('Embedding looks rows up, and reports an id out of range', async () => {
  const table = new Embedding(3, 2);
  table.weight.assign(tensor([0, 1, 2, 3, 4, 5], { shape: [3, 2] }));
  for (const id of [3, -1]) {
    await expect(table.forward(ids([0, id])).data()).rejects.toThrow(/out of the range 0 to 2/);
  }
  const rows = table.forward(ids([[2, 0]]));
  expect([rows.shape, [...(await rows.data())]]).toEqual([
    [1, 2, 2],
    [4, 5, 0, 1],
  ]);
  expect(() => table.forward(tensor([1]))).toThrow(/ids must be int32/);
});

test('the norms work over the last axes', async () => {
  const x = tensor([1, 3, 5, 7], { shape: [2, 2] });
  const norm = new LayerNorm(2, { eps: 3 });
  norm.bias.assign(tensor([0, 10]));
  await expectClose(norm.forward(x), [-0.5, 10.5, -0.5, 10.5]);
  await expectClose(new LayerNorm([2, 2], { eps: 4 }).forward(x), [-1, -1 / 3, 1 / 3, 1]);
  await expectClose(rmsNorm(tensor([1, 7]), tensor([5, 10])), [1, 14]);
  expect(() => new LayerNorm(4).forward(x)).toThrow(/must be \[..., 4\], but is \[2, 2\]/);
});

test('a layer that runs out of memory half-way frees what it had made', async () => {
  registerBackend(cpu({ name: 'small', memoryLimit: 6000 }));
  const small = await getDevice('small');
  expect(() => new LayerNorm(1000, { device: small })).toThrow(/memoryLimit/);
  expect(small.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});
