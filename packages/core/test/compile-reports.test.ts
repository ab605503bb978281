import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { compile, ones, scope, variable, zeros } = tl;
const fresh = useFreshDevice();

afterEach(() => vi.restoreAllMocks());

describe('retracing', () => {
  function warningsOf(call, count = 80) {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    for (let i = 0; i < count; i++) scope(() => void call(i));
    return warn.mock.calls.map(([message]) => message);
  }

  test.each([
    [(i) => [ones([1]), { rate: i }], /argument 1 at \.rate keeps changing \(from 9 to 10\)\. Pass it as a tensor/],
    [
      (i) => [{ ids: [ones([1]), ones([i])] }],
      /argument 0 at \.ids\[1\] .*float32 \[9\] on cpu to float32 \[10\].*Pad/,
    ],
    [(i) => [new Map([['name', `n${i}`]])], /argument 0 at \.get\('name'\) .*'n10'/],
    [() => [1, () => 1], /argument 1 .*identity/],
    [(i) => [Float32Array.of(i)], /argument 0 .*typed array.*Pass it as a tensor/],
    [(i) => [new Array(i).fill(0)], /argument 0 .*to an array of 10.*same structure/],
    [(i) => [{ [`key${i}`]: 0 }], /the set of keys in argument 0/],
    [(i) => new Array(i).fill(0), /the number of arguments/],
    [(i) => [i % 3 === 0, i], /argument 1 keeps/],
  ])('warns once, and names what changes: %#', (argumentsFor, message) => {
    const compiled = compile(function step() {});
    expect(warningsOf((i) => compiled(...argumentsFor(i)))).toEqual([expect.stringMatching(message)]);
    expect(console.warn).toHaveBeenCalledWith(expect.stringContaining("'step'"));
  });

  test('names state that keeps changing', () => {
    let epoch = 0;
    const compiled = compile((x) => x.mul(tl.retraceOn(() => epoch)));
    expect(warningsOf(() => [compiled(ones([1])), epoch++])).toEqual([
      expect.stringMatching(/retraceOn\(\(\) => epoch\) keeps changing.*variable/),
    ]);
  });

  test('among a few signatures is quiet', () => {
    const compiled = compile((x, factor) => x.mul(factor));
    expect(warningsOf((i) => compiled(ones([i % 4]), i % 8))).toEqual([]);
  });
});

test.each([
  (x) => x.data(),
  (x) => x.dataSync(),
  (x) => x.array(),
  (x) => x.bytes(),
  (x) => x.item(),
  (x) => x.sum().item(),
  (x) => x.to(x.device),
  (x) => x.sum() > 0,
  (x) => Number(x),
])('%s is refused in a trace, for an input, a constant and a variable', (read) => {
  const [constant, state] = [ones([2]), variable(ones([2]))];
  for (const pick of [(x) => x, () => constant, () => state]) {
    expect(() => compile((x) => void read(pick(x)))(ones([2]))).toThrow(tl.TraceError);
  }
});

describe('explain', () => {
  test('shows steps, formulas and memory', () => {
    const calls = variable(zeros([]));
    const compiled = compile((x, weight, bias) => {
      calls.assign(calls.add(1));
      const hidden = x.matmul(weight).add(bias);
      return hidden.mul(hidden.sigmoid()).cumSum(1).square().mean(1);
    });
    expect(compiled.explain(zeros([8, 16]), zeros([16, 32]), zeros([32]))).toMatchInlineSnapshot(`
      "input in0: float32 [8, 16]
      input in1: float32 [16, 32]
      input in2: float32 [32]
      variable var0: float32 []
      4 steps on cpu, with 2052 bytes live at most:
        1. map [] -> out0: float32, 4 bytes
             out0 = var0 + 1
        2. matmul [8, 32, 16] -> t0: float32, 1024 bytes in slot 0
             acc = in0 @ in1
             e0 = float32(acc) + in2
             t0 = e0 * (1 / (exp(neg(e0)) + 1))
        3. scan [8, 32] -> t1: float32, 1024 bytes in slot 1
             t1 = scan(t0)
        4. reduce [8, 32] -> out1: float32, 32 bytes
             element = t1 * t1
             acc = sum(element) over [32]
             out1 = acc / 32
      slot 0: 1024 bytes, 1 use
      slot 1: 1024 bytes, 1 use
      assign var0 = out0
      return out1: float32 [8]"
    `);
  });

  test('traces once, and runs nothing', () => {
    const state = scope(() => variable(zeros([4])));
    const fn = vi.fn((x) => state.write(x));
    const compiled = compile(fn);
    scope(() => {
      const strided = ones([4]).slice([0, 4, 2]);
      expect(fresh.count('dispatches', () => expect(compiled.explain(strided)).toContain('in place'))).toBe(0);
      expect(valuesOf(state)).toEqual([0, 0, 0, 0]);
      compiled(strided);
    });
    expect(valuesOf(state)).toEqual([1, 1, 0, 0]);
    expect(fn).toHaveBeenCalledTimes(1);
    state.dispose();
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('is refused inside a transform and after dispose', () => {
    const compiled = compile((x) => x.sum());
    expect(() => compile((x) => compiled.explain(x))(ones([1]))).toThrow(tl.TraceError);
    compiled.dispose();
    expect(() => compiled.explain(ones([1]))).toThrow(tl.DisposedError);
  });
});

describe('source', () => {
  const fn = (x) => x.cumSum(0).exp().cumSum(0);

  test('gives each program once', async () => {
    await tl.unregisterBackend('cpu');
    const sourceOf = ({ kernel }) => `code of ${kernel.kind}`;
    tl.registerBackend({ ...cpu(), start: async () => Object.assign(await cpu().start(), { sourceOf }) });
    await tl.init();
    expect(compile(fn).source(ones([2]))).toBe('// Steps 1, 3: scan\ncode of scan\n\n// Step 2: map\ncode of map');
  });

  test('says so if the backend has none', () => {
    expect(() => compile(fn).source(ones([2]))).toThrow(tl.DeviceError);
    expect(() => compile(fn).source(ones([2]))).toThrow(/'cpu' has no source code.*explain/);
  });
});
