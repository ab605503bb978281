import * as tl from '@tensorloom/core';
import { dropout } from '@tensorloom/core/fused';
import { afterEach, expect, it, vi } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from '../device.js';
import { expectSame, noise, unrolled } from './compare.js';

const { ArgumentError, compile, DTypeError, grad, ones, scan, scope, ShapeError, tensor, TraceError, zeros } = tl;
const fresh = useFreshDevice();
afterEach(() => expect(fresh.live()).toEqual(NOTHING));

it('calls its function once, and a custom backward once too', () => {
  const backward = vi.fn((g) => [g.mul(2)]);
  const twice = tl.customGrad((x) => ({ value: x.mul(2), backward }));
  const body = vi.fn((carry, x) => [twice(carry).add(x), null]);
  const slope = scope(() => valuesOf(grad((xs) => scan(body, zeros([]), xs)[0])(ones([4]))));
  expect(slope).toEqual([8, 4, 2, 1]);
  expect([body.mock.calls.length, backward.mock.calls.length]).toEqual([1, 1]);
});

it('carries trees, whatever the order of their keys', () => {
  scope(() => {
    const first = { a: tensor(0), b: tensor(1) };
    const [last, ys] = scan(({ a, b }, [x]) => [{ b: a.add(b), a: b }, { y: a.mul(x) }], first, [tl.full([5], 10)]);
    expect([last.a, last.b, ys.y].map(valuesOf)).toEqual([[5], [8], [0, 10, 10, 20, 30]]);
  });
});

it('gives the carry back, and no ys, for no xs', () => {
  expectSame(
    () => scan((carry, x) => [carry.add(x), x], ones([2]), ones([0, 2])),
    () => [ones([2]), ones([0, 2])],
  );
});

it('draws what a loop would, also compiled, and keeps it for the backward pass', () => {
  const slopeBy = (loop) => () =>
    grad((xs) => loop((h, x) => [dropout(h.add(x)).sin(), h], noise(1, 6), xs)[1].sum())(noise(2, 4, 6));
  const seeded = (fn) => () => {
    tl.manualSeed(1);
    return [fn(), fn()];
  };
  using compiled = compile(slopeBy(scan));
  for (const fn of [slopeBy(scan), compiled]) expectSame(seeded(fn), seeded(slopeBy(unrolled)));
});

it('holds one iteration at a time, and prepares its kernels once', () => {
  const run = (length) => scope(() => void scan((h, x) => [h.mul(x).sin().add(1), null], ones([4096]), ones([length])));
  run(2);
  const { peakBytes } = fresh.device.stats();
  // Only the copy of each x, from its own offset, is new.
  expect(fresh.count('kernelsCompiled', () => run(50))).toBeLessThanOrEqual(50);
  expect(fresh.device.stats().peakBytes).toBeLessThan(peakBytes + 4096);
});

it.each([
  [() => scan((h) => h, ones([]), ones([2])), ArgumentError, /must return \[carry, y\]/],
  [
    () => scan((h, x) => [h.add(x), x], ones([]), ones([2, 3])),
    ShapeError,
    /new carry must have shape \[\], not \[3\]/,
  ],
  [() => scan((h, x) => [h.less(x), x], ones([]), ones([2])), DTypeError, /new carry must be float32, not bool/],
  [() => scan(({ a }, x) => [{ b: a }, x], { a: ones([]) }, ones([2])), ArgumentError, /must have the keys 'a'/],
  [() => scan((h, x) => [x, h], null, ones([2])), ArgumentError, /new carry must be null/],
  [() => scan((h, x) => [x.add(h), x], 0, ones([2])), ArgumentError, /only tensors, not 0/],
  [() => scan((h) => [h, h], ones([]), [ones([2]), ones([3])]), ShapeError, /lengths 2 and 3/],
  [() => scan((h) => [h, h], ones([]), null), ArgumentError, /xs must hold a tensor/],
  [() => scan((h, x) => [h, x.item()], ones([]), ones([2])), TraceError, /inside a function that scan traces/],
])('refuses %s', (call, type, message) => {
  expect(() => scope(call)).toThrow(type);
  expect(() => scope(call)).toThrow(message);
});

it('refuses a write to a variable', () => {
  using count = scope(() => tl.variable(zeros([])));
  const call = () => scan((h) => [h, count.assign(count.add(1))], ones([]), ones([2]));
  expect(() => scope(call)).toThrow(/Keep that state in the carry/);
});
