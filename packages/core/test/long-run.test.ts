import * as tl from '@tensorloom/core';
import { bufferOf } from '@tensorloom/core/backend';
import { expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const fresh = useFreshDevice();

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
/** Every number below `count`, out of order. */
const scrambled = (count) => upTo(count).map((index) => (index * 7919) % count);

test('a gradient through 50,000 ops needs no deep stack', () => {
  const negated = (x) => upTo(49_999).reduce((y) => y.neg(), x);
  tl.scope(() => expect(valuesOf(tl.grad(negated)(tl.tensor(3)))).toEqual([-1]));
  expect(fresh.live()).toEqual(NOTHING);
});

test('the gradients of thousands of slices add up, in any order and where they meet', () => {
  const places = [...scrambled(1200), 7];
  const loss = (x) => tl.stack(places.map((place) => x.slice(place).mul(place))).sum();
  expect(valuesOf(tl.grad(loss)(tl.zeros([1200])))).toEqual(upTo(1200).with(7, 14));
});

test('buffers leave the pool in the order of their making, however they came back', () => {
  const fill = () => upTo(1000).map(() => tl.zeros([4]));
  const tensors = fill();
  const ages = new Map(tensors.map((each, age) => [bufferOf('test', each).buffer, age]));
  for (const index of scrambled(1000)) tensors[index].dispose();
  expect(fill().map((each) => ages.get(bufferOf('test', each).buffer))).toEqual(upTo(1000));
});

test('rows with more elements than a plain array can have become a tensor', THOROUGH, () => {
  const rows = tl.tensor(Array(35_000).fill(new Uint8Array(4096).fill(7)));
  expect(valuesOf(rows.slice(-1, -1))).toEqual([7]);
});

test('a scope may return a linked list of any length', () => {
  const list = tl.scope(() => upTo(20_000).reduce((next) => ({ next }), { last: tl.tensor(5) }));
  expect(valuesOf(upTo(20_000).reduce(({ next }) => next, list).last)).toEqual([5]);
});
