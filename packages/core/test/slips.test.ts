import { inspect } from 'node:util';
import * as tl from '@tensorloom/core';
import { ones, tensor, variable } from '@tensorloom/core';
import { expect, test } from 'vitest';
import { useFreshDevice, valuesOf } from './device.js';

useFreshDevice();

const square = () => tensor([1, 2, 3, 4], { shape: [2, 2] });

test.each([
  ['a comparison', (x) => x < 1, 'ArgumentError', /await t\.item\(\)/],
  ['arithmetic', (x) => x * 2, 'ArgumentError', /used as a number/],
  ['Math', (x) => Math.min(1, variable(x)), 'ArgumentError', /Variable float32 \[2, 2\] was used as a number/],
  ['JSON', (x) => JSON.stringify({ loss: x }), 'ArgumentError', /await t\.array\(\)/],
  ['a write by index', (x) => Reflect.set(x, 0, 5), 'ArgumentError', /never changes.*write/],
  ['a write by mask', (x) => Reflect.set(variable(x), x.greater(0), 0), 'ArgumentError', /never changes/],
  ['a read by index', (x) => x[-1], 'ArgumentError', /slice or take/],
  ["PyTorch's order in where", (x) => x.where(x.greater(0), 0), 'DTypeError', /must be bool.*comes first/],
  ['a number as a condition', (x) => tl.where(1, x, 0), 'DTypeError', /must be bool/],
  ['a mask as indices', (x) => x.take(x.greater(0)), 'DTypeError', /not a bool mask.*where\(mask/],
  ['alpha', (x) => tl.add(x, x, { alpha: 2 }), 'ArgumentError', /would be ignored.*b\.mul\(alpha\)/],
  ['two axes', (x) => x.flip(0, 1), 'ArgumentError', /flip\(\[0, 1\]\)/],
  ['exclusive', (x) => x.cumSum(0, true), 'ArgumentError', /true would be ignored/],
  ['decimals', (x) => x.round(2), 'ArgumentError', /power of ten/],
  ['trainable', (x) => variable(x, false), 'ArgumentError', /buffer/],
  ['a fourth number', () => tl.arange(0, 4, 1, 2), 'ArgumentError', /start, stop and step/],
])('%s is an error that gives the remedy', (_, slip, name, message) => {
  expect(() => slip(square())).toThrow(expect.objectContaining({ name, message: expect.stringMatching(message) }));
});

test('every method refuses an argument past its last', () => {
  const methods = Object.getOwnPropertyNames(tl.Tensor.prototype);
  const names = methods.filter((name) => name in tl && name !== 'slice');
  expect(names.length).toBeGreaterThan(90);
  for (const name of names) expect(() => square()[name](0, 0, 0, 0, 'extra')).toThrow(/would be ignored/);
});

test('a tensor still prints, and takes fields', () => {
  const x = Object.assign(tensor(0.5), { label: 'loss' });
  expect([`${x}`, String(x), inspect(x), ''.concat(x)]).toEqual(Array(4).fill('Tensor float32 [] on cpu\n0.5'));
  expect([x.label, x.missing]).toEqual(['loss', undefined]);
});

test("an op serves as an array's callback, and does not take the index for an argument", () => {
  const list = [square().neg(), square().neg()];
  expect(list.map(tl.relu).map(valuesOf)).toEqual(Array(2).fill([0, 0, 0, 0]));
  for (const op of [tl.softmax, tl.leakyRelu, tl.cumSum, tl.sum, tl.gelu, tl.transpose]) {
    expect(list.map(op).map(valuesOf)).toEqual(Array(2).fill(valuesOf(op(list[0]))));
  }
  expect(valuesOf(list.reduce(tl.add))).toEqual([-2, -4, -6, -8]);
  expect([1, 4].map(tl.sqrt).map(valuesOf)).toEqual([[1], [2]]);
  expect(tl.randint(1, 2, [3, 3, 1]).shape).toEqual([3, 3, 1]);
  expect(valuesOf(ones([1]).relu(undefined))).toEqual([1]);
});

test.each(['float16', 'bfloat16'])('a number is compared with %s as a value of that dtype', async (dtype) => {
  const x = tensor([0.1, 4097], { dtype });
  expect(await valuesOf(x.equal(0.1))).toEqual([1, 0]);
  expect(await valuesOf(x.greaterEqual(4097))).toEqual([0, 1]);
  expect(await valuesOf(x.clamp(0, 0.1).lessEqual(0.1))).toEqual([1, 1]);
});

test.each([
  ['bfloat16', 2 ** 8],
  ['float16', 2 ** 11],
  ['float32', 2 ** 24],
])('randint refuses a range whose integers %s would round', async (dtype, exact) => {
  expect(await tl.randint(exact, exact + 1, [], { dtype }).item()).toBe(exact);
  expect(() => tl.randint(0, exact + 2, [], { dtype })).toThrow(/only up to/);
  expect(() => tl.randint(-exact - 1, 0, [], { dtype })).toThrow(tl.DTypeError);
});
