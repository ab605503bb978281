import * as tl from '@tensorloom/core';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { check, compile, grad, ones, scope, tensor, variable, zeros } = tl;
const fresh = useFreshDevice();
const int = (value) => tensor(value, { dtype: 'int32' });

describe('tracing', () => {
  test('happens once per signature', () => {
    const fn = vi.fn(({ x }, factor) => ({ y: x.mul(factor), label: 'fixed' }));
    const compiled = compile(fn);
    const data = tensor([1, 2, 3, 4]);
    expect(valuesOf(compiled({ x: data.slice([0, 2]) }, 2).y)).toEqual([2, 4]);
    expect(valuesOf(compiled({ x: data.slice([3, 0, -2]) }, 2).y)).toEqual([8, 4]);
    expect(fn).toHaveBeenCalledTimes(1);
    expect(valuesOf(compiled({ x: data.slice([0, 2]) }, 3).y)).toEqual([3, 6]);
    expect(compiled({ x: data }, 2).label).toBe('fixed');
    expect(compiled({ x: data.cast('int32') }, 2).y.dtype).toBe('int32');
    expect(fn).toHaveBeenCalledTimes(4);
  });

  test('happens again when state that it asked about changes', () => {
    let training = true;
    const compiled = compile((x) => x.mul(tl.retraceOn(() => training) ? 2 : 3));
    expect(valuesOf(compiled(ones([1])))).toEqual([2]);
    training = false;
    expect(valuesOf(compiled(ones([1])))).toEqual([3]);
  });

  test('refuses reads, new variables and promises, and leaves nothing behind', () => {
    const bodies = [(x) => x.dataSync(), (x) => x.item(), (x) => variable(x), async (x) => x];
    scope(() => {
      for (const body of bodies) expect(() => compile(body)(ones([1]))).toThrow(tl.TraceError);
    });
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('a tensor that escapes it cannot be used', () => {
    const escaped = [];
    compile((x) => void escaped.push(tl.keep(x.add(1))))(ones([1]));
    expect(() => escaped[0].add(1)).toThrow(/made inside a compiled function/);
  });

  test('a throw leaves variables as they were', () => {
    const v = variable(ones([1]));
    const failing = compile(() => {
      v.assign(v.add(1));
      throw new Error('stop');
    });
    expect(failing).toThrow('stop');
    expect(valuesOf(v)).toEqual([1]);
  });
});

describe('fusion', () => {
  test('a chain and the reduction after it are one kernel, and dead work is dropped', () => {
    const compiled = compile((x, bias) => {
      x.exp().sum();
      return x.transpose().add(bias).relu().mul(2).slice([1]).sum(-1);
    });
    const [x, bias] = [tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3] }), tensor([-3, 1])];
    expect(fresh.count('dispatches', () => expect(valuesOf(compiled(x, bias))).toEqual([12, 14]))).toBe(1);
  });

  test('keeps an explicit cast, and the wrapping of bytes', () => {
    expect(valuesOf(compile((x) => x.cast('float16').cast('float32').sub(2048))(tensor([2049])))).toEqual([0]);
    expect(valuesOf(compile((x) => x.add(1).cast('float16').sub(x))(tensor([2048], { dtype: 'float16' })))).toEqual([
      0,
    ]);
    expect(valuesOf(compile((x) => x.add(200).floorDiv(2))(tensor([100], { dtype: 'uint8' })))).toEqual([22]);
  });

  test('any chain of views and arithmetic gives what it gives eagerly', () => {
    const steps = [
      (x) => x.transpose(),
      (x) => x.flip(0),
      (x) => x.reshape([-1, x.size % 2 === 0 ? 2 : 1]),
      (x) => x.reshape([x.shape[1], x.shape[0]]),
      (x) => x.slice([x.shape[0] > 1 ? 1 : 0]),
      (x) => x.slice(null, [null, null, 2]),
      (x) => x.add(tl.arange(x.shape[1], { dtype: 'int32' })),
      (x) => x.mul(3).sub(x.slice([0, 1])),
      (x) => x.sub(x.max(1, { keepDims: true })),
      (x) => x.tril(1),
      (x) => tl.concat([x.neg(), x], 1),
      (x) => x.slice([-1]).broadcastTo([3, x.shape[1]]),
    ];
    const property = fc.property(fc.array(fc.constantFrom(...steps), { maxLength: 8, size: 'max' }), (chain) =>
      scope(() => {
        const run = (input) => chain.reduce((x, step) => step(x), input);
        const compiled = compile(run);
        for (const seed of [1, 2]) {
          const x = tl.randint(-9, 9, [4, 6], { seed });
          expect(valuesOf(compiled(x))).toEqual(valuesOf(run(x)));
        }
        compiled.dispose();
      }),
    );
    fc.assert(property, { seed: 1, numRuns: 400 });
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('a long trace needs no deep stack', () => {
    const compiled = compile((x) => Array.from({ length: 5000 }).reduce((y) => y.add(1), x));
    expect(valuesOf(compiled(zeros([1])))).toEqual([5000]);
  });
});

describe('ownership', () => {
  test('results belong to the caller, and later calls do not change them', () => {
    const compiled = compile((x) => [x, x.add(1), tensor([5])]);
    scope(() => {
      const first = compiled(tensor([1]));
      for (const result of compiled(tensor([7]))) result.dispose();
      expect(first.map(valuesOf)).toEqual([[1], [2], [5]]);
    });
    compiled.dispose();
    expect(fresh.live()).toEqual(NOTHING);
    expect(() => compiled(ones([1]))).toThrow(tl.DisposedError);
  });

  test('a captured tensor is held until dispose, for new signatures and for grad too', () => {
    const compiled = scope(() => {
      const weight = tensor([3]);
      const fn = compile((x) => x.mul(weight).sum());
      fn(ones([1]));
      return fn;
    });
    expect(fresh.live()).toEqual({ tensors: 0, bytes: 4 });
    scope(() => {
      expect(valuesOf(compiled(tensor([2])))).toEqual([6]);
      expect(valuesOf(compiled(ones([4])))).toEqual([12]);
      expect(valuesOf(grad(compiled)(ones([2])))).toEqual([3, 3]);
    });
    compiled[Symbol.dispose]();
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('intermediates are freed as the plan runs', () => {
    const compiled = compile((x) => Array.from({ length: 20 }).reduce((y) => y.cumSum(0), x));
    compiled(zeros([1000]));
    expect(fresh.device.stats().peakBytes).toBe(3 * 4000);
  });
});

describe('state', () => {
  test('variables are read and written at each call', () => {
    const [a, b] = [variable(tensor([1])), variable(tensor([2]))];
    const step = compile(() => {
      const before = a.reshape([1]);
      a.assign(b);
      b.assign(b.add(before));
      return before;
    });
    expect([step(), step()].map(valuesOf)).toEqual([[1], [2]]);
    a.assign(tensor([10]));
    expect([step(), a, b].map(valuesOf)).toEqual([[10], [5], [15]]);
  });

  test('a cache is written in place by one plan at every position', () => {
    const [cache, length] = scope(() => [variable(zeros([4])), variable(int(0))]);
    const fn = vi.fn((x) => {
      cache.write(x, { start: length });
      length.assign(length.add(1));
      return cache.sum();
    });
    const step = compile(fn);
    expect([1, 2, 3].map((value) => scope(() => valuesOf(step(tensor([value])))[0]))).toEqual([1, 3, 6]);
    expect(fn).toHaveBeenCalledTimes(1);
    expect(fresh.device.stats().copiesOnWrite).toBe(0);
    const snapshot = cache.slice([2]);
    scope(() => void step(tensor([4])));
    expect([snapshot, cache].map(valuesOf)).toEqual([
      [3, 0],
      [1, 2, 3, 4],
    ]);
  });

  test('a write never reaches an argument, a constant or another variable', () => {
    const [a, b] = scope(() => [variable(zeros([2])), variable(tensor([1, 2]))]);
    const [argument, constant] = [tensor([3, 4]), tensor([5, 6])];
    const step = compile((x) =>
      [x, constant, b].map((source) => {
        a.assign(source);
        a.write(tensor([9]));
        return a.add(0);
      }),
    );
    for (let call = 0; call < 2; call++)
      expect(step(argument).map(valuesOf)).toEqual([
        [9, 4],
        [9, 6],
        [9, 2],
      ]);
    expect([argument, constant, b].map(valuesOf)).toEqual([
      [3, 4],
      [5, 6],
      [1, 2],
    ]);
  });

  test('assigning the start of a larger tensor does not keep the rest', () => {
    const v = scope(() => variable(zeros([2])));
    const load = compile((x) => v.assign(x));
    scope(() => load(tl.arange(1000).slice([0, 2])));
    scope(() => v.write(tensor([9])));
    expect([valuesOf(v), fresh.live()]).toEqual([[9, 1], { tensors: 1, bytes: 8 }]);
  });

  test('fusion does not turn a write in place into a copy', () => {
    const v = scope(() => variable(tensor([1, 2])));
    const step = compile((x) => {
      const doubled = v.mul(2);
      v.write(x);
      return doubled.add(1);
    });
    expect([step(tensor([7])), v].map(valuesOf)).toEqual([
      [3, 5],
      [7, 2],
    ]);
    expect(fresh.device.stats().copiesOnWrite).toBe(0);
  });

  test('a variable may be an argument, and may change its layout', () => {
    const v = variable(tensor([1, 2, 3, 4], { shape: [2, 2] }));
    const addRow = compile((target, row) => target.assign(target.add(row)));
    addRow(v, tensor([10, 20]));
    v.assign(v.transpose());
    addRow(v, tensor([100, 200]));
    expect(valuesOf(v)).toEqual([111, 213, 122, 224]);
  });

  test('random values are fresh at each call, and follow manualSeed as they do eagerly', () => {
    const draw = () => tl.rand([4]).add(tl.randn([4]));
    const compiled = compile(draw);
    const twice = (fn) => {
      tl.manualSeed(5);
      return [fn(), fn()].map(valuesOf);
    };
    const [first, second] = twice(compiled);
    expect(first).not.toEqual(second);
    expect([first, second]).toEqual(twice(draw));
  });

  test('a failed check rejects the next read only, and leaks nothing', async () => {
    const guarded = compile((x) => {
      check(x.greater(0), 'x must be positive');
      check(x.less(5), 'x must be small');
      return x.mul(2);
    });
    const call = (value) => scope(() => [guarded(tensor(value)).item()])[0];
    expect(await call(1)).toBe(2);
    await expect(call(-1)).rejects.toThrow(new tl.CheckError('x must be positive'));
    await expect(call(7)).rejects.toThrow('x must be small');
    expect(await call(2)).toBe(4);
    expect(fresh.live()).toEqual(NOTHING);
  });
});
