import { cpu } from '@tensorloom/backend-cpu';
import { compile, getDevice, grad, init, rand, registerBackend, tensor, zeros } from '@tensorloom/core';
import { bfloatToFloat, floatToBfloat } from '@tensorloom/core/backend';
import { expect, test } from 'vitest';

registerBackend(cpu());
await init();

const INFINITY = 0x7f80;
const dtype = 'bfloat16';

test('known bits have their values', () => {
  const values = [1, -3.140625, 2 ** -133, 255 * 2 ** 120, Infinity, Number.NaN];
  const bits = [0x3f80, 0xc049, 0x0001, 0x7f7f, INFINITY, 0x7fc0];
  expect(bits.map(bfloatToFloat)).toEqual(values);
  expect(values.map(floatToBfloat)).toEqual(bits);
});

test('every value rounds once to the nearest bfloat16, and ties to the even one', () => {
  const wrong = [];
  for (let bits = 0; bits < INFINITY; bits++) {
    const value = bfloatToFloat(bits);
    const middle = (value + Math.min(2 ** 128, bfloatToFloat(bits + 1))) / 2;
    const found = [value, -value, middle * (1 - 1e-12), middle, middle * (1 + 1e-12)].map(floatToBfloat);
    if (String(found) !== String([bits, bits | 0x8000, bits, bits + (bits & 1), bits + 1])) wrong.push(bits);
  }
  expect(wrong).toEqual([]);
  expect([1e300, -1e300, 1e-300].map(floatToBfloat)).toEqual([INFINITY, INFINITY | 0x8000, 0]);
});

test('it is stored in two bytes, and read and printed as numbers', async () => {
  const x = tensor([1, Math.PI], { dtype });
  expect(await x.bytes()).toEqual(Uint8Array.of(0x80, 0x3f, 0x49, 0x40));
  expect(await x.data()).toEqual(Float32Array.of(1, 3.140625));
  expect(String(x)).toMatch(/bfloat16.*1, 3\.141\]/s);
});

test.each([
  ['int32', 'bfloat16'],
  ['float16', 'float32'],
  ['float32', 'float32'],
  ['float64', 'float64'],
])('beside %s it promotes to %s', (other, expected) => {
  const [a, b] = [zeros([1, 1], { dtype }), zeros([1, 1], { dtype: other })];
  expect([a.add(b).dtype, b.add(a).dtype, b.matmul(a).dtype]).toEqual([expected, expected, expected]);
});

test('a gradient keeps the dtype and the range, and passes through a cast', async () => {
  const gradient = grad((x) => x.square().sum())(tensor([2 ** -60, 2 ** 60], { dtype }));
  expect([gradient.dtype, await gradient.array()]).toEqual([dtype, [2 ** -59, 2 ** 61]]);
  expect(await grad((x) => x.cast(dtype).mul(3).sum())(tensor([1.001])).array()).toEqual([3]);
});

test('rand never rounds up to 1', async () => {
  expect(await rand([5000], { dtype, seed: 1 }).max().item()).toBe(255 / 256);
});

test('a backend that does not list it never meets it, not even inside a fused kernel', async () => {
  const start = () => {
    const backend = cpu().start();
    backend.info.dtypes = backend.info.dtypes.filter((each) => each !== dtype);
    return backend;
  };
  registerBackend({ ...cpu({ name: 'older' }), start });
  const x = tensor([1], { device: await getDevice('older') });
  const round = (y) => y.cast(dtype).cast('float32');
  for (const fn of [round, compile(round)]) expect(() => fn(x)).toThrow("Device 'older' has no bfloat16");
});
