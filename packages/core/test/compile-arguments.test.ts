import * as tl from '@tensorloom/core';
import { describe, expect, test, vi } from 'vitest';
import { useFreshDevice, valuesOf } from './device.js';

const { arange, compile, tensor, variable } = tl;
useFreshDevice();

function dispatchesOf(run) {
  const before = tl.defaultDevice().stats().dispatches;
  run();
  return tl.defaultDevice().stats().dispatches - before;
}

describe('a view as an argument', () => {
  const square = () => arange(0, 4).reshape([2, 2]);

  test('is read where it lies if it is transposed or broadcast', () => {
    const compiled = compile((x) => x.add(1));
    const views = [square(), square().transpose(), arange(0, 2).broadcastTo([2, 2])];
    expect(views.map((view) => dispatchesOf(() => compiled(view)))).toEqual([1, 1, 1]);
    expect(views.map((view) => valuesOf(compiled(view)).flat())).toEqual([
      [1, 2, 3, 4],
      [1, 3, 2, 4],
      [1, 2, 1, 2],
    ]);
  });

  test('is never expanded, and its offset causes no trace', () => {
    const fn = vi.fn((x) => x.slice(5, [0, 2]).add(1));
    const compiled = compile(fn);
    const data = arange(0, 2000);
    const rowsFrom = (start) => data.slice([start, start + 1000]).broadcastTo([10_000, 1000]);
    expect([3, 70].map((start) => valuesOf(compiled(rowsFrom(start))))).toEqual([
      [4, 5],
      [71, 72],
    ]);
    expect(fn).toHaveBeenCalledTimes(1);
    expect(tl.defaultDevice().stats().peakBytes).toBeLessThan(20_000);
  });
});

describe('an instance of a class as an argument', () => {
  class Box {
    constructor(item) {
      this.item = item;
      this.self = this;
    }
  }
  const [before, after] = [() => tensor([1]), () => tensor([7])];

  test.each([
    ['a field', () => new Box(before()), (box) => box.item, (box) => (box.item = after())],
    ['a variable', () => new Box(variable(before())), (box) => box.item, (box) => (box.item = variable(after()))],
    ['a link', () => new Box(new Box(before())), (box) => box.item.item, (box) => (box.item = new Box(after()))],
    ['a list', () => new Box([before()]), (box) => box.item[0], (box) => box.item.fill(after())],
    ['a Set', () => new Set([before()]), (set) => [...set][0], (set) => [set.clear(), set.add(after())]],
  ])('is traced again when %s in it is replaced', (_, make, pick, replace) => {
    const fn = vi.fn((holder) => pick(holder).mul(2));
    const [compiled, holder] = [compile(fn), make()];
    expect([compiled(holder), compiled(holder)].map(valuesOf)).toEqual([[2], [2]]);
    replace(holder);
    expect(valuesOf(compiled(holder))).toEqual([14]);
    expect(fn).toHaveBeenCalledTimes(2);
  });

  class Settings {
    #hidden = 1;
    plain = 1;
    nested = { list: [1], table: new Map([['a', 1]]), typed: Float32Array.of(1) };
    get hidden() {
      return this.#hidden;
    }
    raise() {
      this.#hidden = 7;
    }
  }

  test.each([
    ['a number', (s) => s.plain, (s) => (s.plain = 7)],
    ['a number that it lacked', (s) => s.later ?? 1, (s) => (s.later = 7)],
    ['a key that an object lacked', (s) => s.nested.later ?? 1, (s) => (s.nested.later = 7)],
    ["a getter's number", (s) => s.hidden, (s) => s.raise()],
    ['a number in a list', (s) => s.nested.list[0], (s) => s.nested.list.fill(7)],
    ['a number in a Map', (s) => s.nested.table.get('a'), (s) => s.nested.table.set('a', 7)],
    ['a number in a typed array', (s) => s.nested.typed[0], (s) => s.nested.typed.fill(7)],
  ])('follows %s', (_, pick, change) => {
    for (const settings of [new Settings(), ...(/lacked|getter/.test(_) ? [] : [Object.seal(new Settings())])]) {
      const fn = vi.fn(({ inside }) => tensor(2).mul(pick(inside)));
      const compiled = compile(fn);
      const run = () => valuesOf(compiled({ inside: settings }));
      expect([run(), run()]).toEqual([[2], [2]]);
      change(settings);
      expect([run(), run()]).toEqual([[14], [14]]);
      expect(fn).toHaveBeenCalledTimes(2);
    }
  });

  test('is left as it was by a trace, even one that throws, and others may count and log in it at no cost', () => {
    const settings = Object.assign(new Settings(), { step: 0, log: [] });
    let calls = 0;
    const before = Object.getOwnPropertyDescriptors(settings);
    expect(() => compile((s) => s.nested.list.missing())(settings)).toThrow(TypeError);
    expect(Object.getOwnPropertyDescriptors(settings)).toEqual(before);
    expect(Object.getPrototypeOf(settings)).toBe(Settings.prototype);
    const compiled = compile((s) => [calls++, tensor(s.plain)][1]);
    for (; settings.step < 3; settings.step++) settings.log.push(compiled(settings));
    expect(calls).toBe(1);
  });

  test('is not traced again for a tensor that the function does not use', () => {
    const fn = vi.fn((box) => {
      box.traced = box.item.mul(2);
      return box.traced;
    });
    const [compiled, box] = [compile(fn), new Box(before())];
    for (let call = 0; call < 3; call++) {
      box.latest?.dispose();
      box.latest = compiled(box);
    }
    expect(fn).toHaveBeenCalledTimes(1);
  });
});

test('manualSeed, which would act only once, is refused inside a compiled function', () => {
  expect(compile(() => tl.manualSeed(1))).toThrow(tl.TraceError);
});
