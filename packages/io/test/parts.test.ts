import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend, tensor } from '@tensorloom/core';
import { loadSafetensors, serializeNpy } from '@tensorloom/io';
import { expect, test } from 'vitest';
import { fileOf, freshDevice } from './files.js';
import { describeParts } from './parts.suite.js';

await describeParts(wasm, { converts: true });
await describeParts(cpu, { converts: false });

test.each([
  ['with writeAt', {}],
  ['without it', { writeAt: undefined }],
])('a fast backend that lacks bfloat16 loads BF16, %s', async (name, change) => {
  const start = () => {
    const backend = cpu().start();
    const dtypes = backend.info.dtypes.filter((dtype) => dtype !== 'bfloat16');
    return Object.assign(backend, change, { info: { ...backend.info, priority: 350, dtypes } });
  };
  registerBackend({ ...cpu({ name }), start });
  const device = await getDevice(name);
  const bits = new Uint16Array(2 ** 22 + 2).fill(0x3f80).fill(0xc049, -1);
  const file = fileOf(['x', 'BF16', [bits.length], bits], ['none', 'BF16', [0], new Uint16Array()]);
  for (const dtype of [undefined, 'float16']) {
    const { tensors } = await loadSafetensors(file, { device, dtype });
    expect(await tensors.get('x').slice([-4]).array()).toEqual([1, 1, 1, -3.140625]);
    expect(tensors.get('none').shape).toEqual([0]);
  }
  await expect(loadSafetensors(file, { device, dtype: 'bfloat16' })).rejects.toThrow(/would be bfloat16.* lacks/);
});

test('npy has no bfloat16', async (context) => {
  await freshDevice(context);
  await expect(serializeNpy(tensor([1], { dtype: 'bfloat16' }))).rejects.toMatchObject({
    name: 'DTypeError',
    message: expect.stringMatching(/npy has no bfloat16.*float32/),
  });
});
