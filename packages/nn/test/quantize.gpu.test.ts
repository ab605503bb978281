import { webgpu } from '@tensorloom/backend-webgpu';
import { compile, getDevice, grad, init, randn, registerBackend, tensor } from '@tensorloom/core';
import { dequantize, Embedding, linear } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';
import { describeQuantization } from './quantize.suite.js';

registerBackend(webgpu());
describeQuantization(await init());

test('a compiled lookup unpacks its rows in the kernel that finds them', () => {
  const layer = new Embedding(12, 64).quantize({ bits: 8 });
  const plan = compile((ids) => layer.forward(ids)).explain(tensor([3], { dtype: 'int32' }));
  // The other step checks the id.
  expect(plan).toContain('2 steps on');
  expect(plan).toContain('quantizedGather');
});

test('a packed Embedding works when its codes and its ranges each pass one binding', async () => {
  const limits = { maxStorageBufferBindingSize: 2 ** 14 };
  registerBackend(webgpu({ name: 'small-bindings', limits }));
  const device = await getDevice('small-bindings');
  const layer = new Embedding(1100, 64, { device });
  const floats = await layer.weight.data();
  layer.quantize({ bits: 8 });
  expect(layer.packed.ranges.size * 4).toBeGreaterThan(limits.maxStorageBufferBindingSize);
  const table = dequantize(layer.packed);
  const errors = (await table.data()).map((value, index) => Math.abs(value - floats[index]));
  expect(errors.reduce((worst, error) => Math.max(worst, error))).toBeLessThan(0.02);

  const lookUp = compile((ids) => layer.forward(ids));
  for (const list of [[1099], Array.from({ length: 100 }, (_, index) => 11 * index)]) {
    const ids = tensor(list, { dtype: 'int32', device });
    await expectClose(lookUp(ids), await table.take(ids).data());
    const x = randn([list.length, 64], { seed: 1, device }).div(8);
    await expectClose(layer.asLinear(x), await linear(x, table).data());
    const slopes = (product) => grad((rows) => product(rows).tanh().sum().div(32))(x);
    await expectClose(
      slopes((rows) => layer.asLinear(rows)),
      await slopes((rows) => linear(rows, table)).data(),
    );
  }
  await device.dispose();
});
