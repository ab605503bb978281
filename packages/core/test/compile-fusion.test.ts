import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { describe, expect, test } from 'vitest';
import { useFreshDevice, valuesOf } from './device.js';
import { assertCompiledMatchesEager } from './programs.js';

const { compile, tensor, variable, zeros } = tl;
const fresh = useFreshDevice();
const times = (count) => Array.from({ length: count }, (_, index) => index);
const random = (shapes) => shapes.map((shape, seed) => tl.randn(shape, { seed }));

/** The dispatches of one compiled call, which must give what `fn` gives. */
function dispatchesOf(fn, ...inputs) {
  let results = [];
  const dispatches = fresh.count('dispatches', () => {
    results = [compile(fn)(...inputs)].flat();
  });
  expect(results.map(valuesOf)).toEqual([fn(...inputs)].flat().map(valuesOf));
  return dispatches;
}

test('random programs give the same compiled and eagerly', () => assertCompiledMatchesEager({ seed: 1, numRuns: 400 }));

describe('dispatches', () => {
  const [X, W, ROW, SQUARE] = [[4, 6], [6, 6], [6], [4, 4]];
  const silu = (x) => x.mul(x.sigmoid());

  test.each([
    ['a diamond on an intermediate', 1, [X], (x) => silu(x.exp())],
    ['diamonds in a row', 1, [X], (x) => silu(silu(silu(x.tanh())))],
    ['a diamond into a reduction', 1, [X], (x) => silu(x.exp()).sum(1)],
    [
      'two halves of one result',
      1,
      [X],
      (x) =>
        x
          .exp()
          .chunk(2, 1)
          .reduce((a, b) => a.mul(b.silu())),
    ],
    ['a map after a reshape that hides its loops', 1, [X, ROW], (x, b) => x.add(b).reshape([24]).exp()],
    ['a reduction and its epilogue', 1, [X], (x) => x.square().mean(1).add(1e-6).rsqrt()],
    ['an index and its epilogue', 1, [X, [4]], (x, y) => x.argMax(1).cast('float32').mul(y)],
    [
      'bias, activation, residual and cast',
      1,
      [X, W, ROW],
      (x, w, b) => x.matmul(w).add(b).gelu().add(x).cast('float16'),
    ],
    ['an epilogue with a diamond', 1, [X, W], (x, w) => silu(x.matmul(w))],
    ['an epilogue through a reshape', 1, [X, W, ROW], (x, w, b) => x.matmul(w).reshape([2, 2, 6]).add(b).relu()],
    ['an epilogue whose input comes later', 2, [X, W], (x, w) => x.matmul(w).add(x.cumSum(0))],
    ['a product that is also returned', 2, [X, W], (x, w) => [x.matmul(w), x.matmul(w).relu()]],
    ['a product that is read transposed', 2, [SQUARE], (x) => x.matmul(x).transpose().add(x)],
    ['repeated work', 3, [X], (x) => x.exp().cumSum(0).add(x.exp().cumSum(0))],
    ['a repeated product', 1, [X, W], (x, w) => x.matmul(w).mul(x.matmul(w))],
    ['a repeated result', 1, [X], (x) => [x.sum(1), x.sum(1)]],
    ['work that differs only in a number, side by side', 1, [X], (x) => [tl.div(1, x.mul(0)), tl.div(1, x.mul(-0))]],
    ['a cheap formula with two readers', 2, [X], (x) => [x.mul(2).sum(0), x.mul(2).max(1)]],
    ['a costly formula with two readers', 3, [X], (x) => [x.erf().sum(0), x.erf().max(1)]],
    ['a cheap formula that is broadcast', 1, [X, ROW], (x, b) => x.mul(b.add(1))],
    ['a costly formula that is broadcast', 2, [X, ROW], (x, b) => x.mul(b.erf())],
    ['a long cheap chain that is broadcast', 2, [X, ROW], (x, b) => x.mul(times(9).reduce((y) => y.add(1), b))],
    ['an RMS norm by hand', 2, [X, ROW], (x, g) => x.mul(x.square().mean(1, { keepDims: true }).rsqrt()).mul(g)],
  ])('%s: %i', (_, expected, shapes, fn) => {
    expect(dispatchesOf(fn, ...random(shapes))).toBe(expected);
  });
});

describe('limits', () => {
  /** Starts a device that takes five inputs, and gives the kernels that it is asked to prepare. */
  async function startNarrow() {
    const kernels = [];
    const start = async () => {
      const backend = await cpu().start();
      const prepare = backend.prepare.bind(backend);
      backend.info.limits.maxKernelInputs = 5;
      backend.prepare = (kernel) => kernels.push(kernel) && prepare(kernel);
      return backend;
    };
    await tl.unregisterBackend('cpu');
    tl.registerBackend({ ...cpu(), start });
    await tl.init();
    return kernels;
  }

  test('no kernel gets more inputs than the device takes', async () => {
    const kernels = await startNarrow();
    const inputs = random(times(12).map(() => [3, 3]));
    const total = (first, rest) => rest.reduce((sum, each) => sum.add(each), first);
    for (const fn of [
      (...all) => total(all[0].matmul(all[1]), all.slice(0, 4)),
      (...all) =>
        total(
          total(all[0], all.slice(1, 4)).sum(0),
          all.slice(4, 7).map((each) => each.slice(0)),
        ),
      (...all) => total(all[0], all).sum(),
    ]) {
      expect(valuesOf(compile(fn)(...inputs))).toEqual(valuesOf(fn(...inputs)));
    }
    expect(Math.max(...kernels.map(({ inputs }) => inputs.length))).toBe(5);
  });

  test('many branches of one input are one kernel', async () => {
    await startNarrow();
    const fn = (x) =>
      times(8)
        .map((power) => x.pow(power))
        .reduce((a, b) => a.add(b));
    expect(compile(fn).explain(zeros([4]))).toContain('1 step on');
  });

  test('an epilogue does not break one tall product into many short ones', () => {
    const fn = compile((x, w, bias) => x.matmul(w).add(bias));
    const [x, w] = [zeros([32, 2, 256]), zeros([256, 256])];
    expect(fn.explain(x, w, zeros([256]))).toContain('1 step on');
    expect(fn.explain(x, w, zeros([32, 1, 256]))).toContain('2 steps on');
  });

  test('fifty thousand steps, all diamonds, need no deep stack', () => {
    const compiled = compile((x) => times(25_000).reduce((y) => y.maximum(y.add(1)), x));
    expect(valuesOf(compiled(zeros([1])))).toEqual([25_000]);
    expect(fresh.device.stats().dispatches).toBeLessThan(1000);
  });
});

describe('numbers', () => {
  const half = (values) => tensor(values, { dtype: 'float16' });

  test('an epilogue keeps an explicit cast', () => {
    const fn = (x) =>
      x
        .matmul(tl.ones([2, 1], { dtype: x.dtype }))
        .cast('float16')
        .cast('float32')
        .sub(2048);
    for (const x of [tensor([[2048, 1]]), half([[2048, 1]])]) expect(valuesOf(compile(fn)(x))).toEqual([0]);
    expect(dispatchesOf((x) => x.sum().cast('float16').sub(2048), half([2048, 1]))).toBe(1);
  });

  test('an epilogue sees integers after they have wrapped', () => {
    const bytes = tensor([[200, 3]], { dtype: 'uint8' });
    expect(dispatchesOf((x) => x.matmul(x.transpose()).floorDiv(2), bytes)).toBe(1);
    expect(dispatchesOf((x) => x.prod().cast('float32'), bytes)).toBe(1);
    expect(dispatchesOf((x) => x.sum().div(2), tensor([2 ** 31 - 1, 1], { dtype: 'int32' }))).toBe(1);
  });

  test('an epilogue sees a sum after it has overflowed', () => {
    expect(valuesOf(compile((x) => x.sum().mul(0))(tensor([3e38, 3e38])))).toEqual([NaN]);
  });

  test('a float16 that two kernels compute is the same in both', () => {
    const fn = (x) => x.add(0.5).equal(x.add(0.5).max());
    expect(valuesOf(compile(fn)(half([1, 2048])))).toEqual([0, 1]);
  });
});

describe('variables', () => {
  test('equal values do not make two of them share storage', () => {
    const [a, b] = tl.scope(() => [variable(zeros([2])), variable(zeros([2]))]);
    compile(() => [a, b].map((each) => each.assign(tl.ones([2]))))();
    a.write(tensor([5]));
    expect([a, b].map(valuesOf)).toEqual([
      [5, 1],
      [1, 1],
    ]);
    expect(fresh.device.stats().copiesOnWrite).toBe(0);
  });

  test('an epilogue does not carry a read past a write', () => {
    const v = tl.scope(() => variable(tensor([1, 2])));
    const step = compile((x) => {
      const total = v.sum();
      v.write(x);
      return total.add(v.slice(0));
    });
    expect(valuesOf(step(tensor([7])))).toEqual([10]);
    expect(fresh.device.stats().copiesOnWrite).toBe(0);
  });
});
