import { execFileSync } from 'node:child_process';
import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { describe, expect, test } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { keep, ones, Scope, scope, tensor, variable, zeros } = tl;
const fresh = useFreshDevice();

describe('handles', () => {
  test('a view keeps the storage alive, and it is counted once', () => {
    const x = tensor([1, 2, 3, 4]);
    const view = x.slice([2]);
    expect(fresh.live()).toEqual({ tensors: 2, bytes: 16 });
    x.dispose();
    x.dispose();
    expect(valuesOf(view)).toEqual([3, 4]);
    view[Symbol.dispose]();
    expect(fresh.live()).toEqual(NOTHING);
  });

  test.each([
    ['cast', (x) => x.cast('float32')],
    ['reshape', (x) => x.reshape([2])],
    ['slice', (x) => x.slice()],
    ['contiguous', (x) => x.contiguous()],
    ['clamp', (x) => x.clamp(null, null)],
    ['concat', (x) => tl.concat([x])],
    ['sum', (x) => x.sum([])],
  ])('a %s that changes nothing gives a fresh handle', (_, op) => {
    const x = tensor([1, 2]);
    const y = op(x);
    expect(valuesOf(y)).toEqual([1, 2]);
    y.dispose();
    expect(valuesOf(x)).toEqual([1, 2]);
    expect(fresh.live()).toEqual({ tensors: 1, bytes: 8 });
  });

  test('use after dispose is an error that names the tensor', async () => {
    const x = ones([2, 3]);
    x.dispose();
    expect(() => x.add(1)).toThrow(/float32 \[2, 3\] was used after it was disposed/);
    await expect(x.data()).rejects.toThrow(tl.DisposedError);
  });

  test('the constructors point to the functions', () => {
    expect(() => new tl.Tensor([1, 2])).toThrow(/tensor\(values\)/);
    expect(() => new tl.Variable(tensor(1))).toThrow(/variable\(t\)/);
  });

  test('a pending read outlives its tensor', async () => {
    const x = tensor([1, 2]);
    const read = x.data();
    x.dispose();
    tensor([8, 9]).dispose();
    expect([...(await read)]).toEqual([1, 2]);
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('neither what a tensor was made from nor what was read from it can change it', async () => {
    const source = new Float32Array([1, 2]);
    const shape = [2];
    const x = tensor(source, { shape });
    source[0] = 7;
    shape[0] = 1;
    (await x.data())[1] = 7;
    expect(() => x.shape.push(1)).toThrow(TypeError);
    expect(await x.array()).toEqual([1, 2]);
  });

  test('the finalizer frees what was dropped', () => {
    const script = `
      import { cpu } from '@tensorloom/backend-cpu';
      import { init, ones, registerBackend } from '@tensorloom/core';
      registerBackend(cpu());
      const device = await init();
      (() => { ones([1000]).reshape([10, 100]); })();
      const before = device.stats().liveBytes;
      for (let i = 0; i < 20 && device.stats().liveBytes > 0; i++) {
        gc();
        await new Promise((resolve) => setTimeout(resolve, 5));
      }
      console.log(JSON.stringify([before, device.stats().liveBytes, device.stats().liveTensors]));`;
    const output = execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '-e', script]);
    expect(JSON.parse(output.toString())).toEqual([4000, 0, 0]);
  });
});

describe('scopes', () => {
  test('what is returned survives, in any container, and passes to the enclosing scope', () => {
    scope(() => {
      const result = scope(() => {
        const x = ones([2]);
        return { list: [x.add(1)], map: new Map([['key', x.add(2)]]) };
      });
      expect(fresh.live().tensors).toBe(2);
      expect(valuesOf(result.map.get('key'))).toEqual([3, 3]);
    });
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('returning an outer tensor does not hand it to the enclosing scope', () => {
    const outer = ones([1]);
    scope(() => void scope(() => outer));
    expect(valuesOf(outer)).toEqual([1]);
  });

  test('kept tensors and variables are not freed', () => {
    const survivors = [];
    scope(() => void scope(() => void survivors.push(keep(ones([1])), variable(zeros([1])))));
    expect(survivors.map(valuesOf)).toEqual([[1], [0]]);
    expect(fresh.live().tensors).toBe(2);
  });

  test('a throw frees everything', () => {
    expect(() => scope(() => ones([2]).add(ones([3])))).toThrow(tl.ShapeError);
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('a promise is refused, with the remedy', () => {
    expect(() => scope(async () => ones([2]))).toThrow(/promise.*new Scope/);
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('Scope objects keep interleaved tasks apart', async () => {
    const task = async (value, ticks) => {
      const own = new Scope();
      const x = own.run(() => tl.full([1], value));
      for (let i = 0; i < ticks; i++) await null;
      const result = await own.run(() => x.mul(2)).item();
      own.dispose();
      expect(() => own.run(() => 1)).toThrow(tl.DisposedError);
      return result;
    };
    expect(await Promise.all([task(1, 9), task(2, 0), task(3, 4)])).toEqual([2, 4, 6]);
    expect(fresh.live()).toEqual(NOTHING);
  });
});

describe('variables', () => {
  test('earlier results and views keep their values', () => {
    const initial = tensor([1, 2, 3]);
    const v = variable(initial);
    const view = v.slice([1]);
    v.write(tensor([9]), { start: -1 });
    expect([initial, view, v].map(valuesOf)).toEqual([
      [1, 2, 3],
      [2, 3],
      [1, 2, 9],
    ]);
    const next = tensor([4, 5, 6]);
    v.assign(next);
    v.write(tensor([0]));
    expect([next, v].map(valuesOf)).toEqual([
      [4, 5, 6],
      [0, 5, 6],
    ]);
  });

  test('a write is in place unless something can see the old value', () => {
    const v = scope(() => variable(zeros([2, 4])));
    const write = (start) => scope(() => v.write(ones([2, 1]), { axis: 1, start }));
    expect(fresh.count('copiesOnWrite', () => write(1))).toBe(0);
    const snapshot = v.reshape([8]);
    expect(fresh.count('copiesOnWrite', () => write(tensor(3, { dtype: 'int32' })))).toBe(1);
    expect(fresh.count('copiesOnWrite', () => write(0))).toBe(0);
    expect(valuesOf(snapshot)).toEqual([0, 1, 0, 0, 0, 1, 0, 0]);
    expect(valuesOf(v)).toEqual([1, 1, 0, 1, 1, 1, 0, 1]);
  });

  test('it can be written from a view of itself', () => {
    const v = scope(() => variable(tensor([1, 2, 3, 4])));
    scope(() => v.write(v.slice([0, 3]), { start: 1 }));
    v.write(v);
    expect(valuesOf(v)).toEqual([1, 1, 2, 3]);
  });

  test('it can be written when it holds a transposed or broadcast view', () => {
    const transposed = variable(tensor([1, 2, 3, 4], { shape: [2, 2] }).transpose());
    const repeated = variable(zeros([]).broadcastTo([2, 2]));
    for (const v of [transposed, repeated]) v.write(tensor([[7, 8]]), { start: 1 });
    expect([transposed, repeated].map(valuesOf)).toEqual([
      [1, 3, 7, 8],
      [0, 0, 7, 8],
    ]);
  });

  test('a start on the device may be told to write nothing out of range', () => {
    const v = variable(zeros([4]));
    for (const start of [3, -5])
      v.write(tensor([1, 2]), { start: tensor(start, { dtype: 'int32' }), outOfRange: 'ignore' });
    expect(valuesOf(v)).toEqual([2, 0, 0, 1]);
  });

  test('a refused change leaves it as it was', () => {
    const v = variable(tensor([1, 2]));
    expect(() => v.assign(ones([3]))).toThrow(tl.ShapeError);
    expect(() => v.assign(ones([2], { dtype: 'int32' }))).toThrow(tl.DTypeError);
    expect(() => v.write(ones([2]), { start: 1 })).toThrow(tl.ShapeError);
    expect(valuesOf(v)).toEqual([1, 2]);
  });
});

describe('memory', () => {
  test('freed buffers are reused, and trim gives them back', () => {
    scope(() => void ones([1000]));
    const { pooledBytes } = fresh.device.stats();
    expect(pooledBytes).toBeGreaterThanOrEqual(4000);
    scope(() => {
      ones([1001]);
      expect(fresh.device.stats().pooledBytes).toBe(0);
    });
    fresh.device.trim();
    expect(fresh.device.stats()).toMatchObject({ pooledBytes: 0, liveBytes: 0, peakBytes: 4004 });
  });

  test('memoryLimit empties the pool first, then throws, and the device goes on', async () => {
    tl.registerBackend(cpu({ name: 'small', memoryLimit: 100_000 }));
    const device = await tl.getDevice('small');
    ones([20_000], { device }).dispose();
    const x = ones([15_000], { device });
    expect(() => x.add(1)).toThrow(tl.OutOfMemoryError);
    expect(() => tl.concat([x, x])).toThrow(/memoryLimit of 100000/);
    expect(await x.sum().item()).toBe(15_000);
    await tl.unregisterBackend('small');
  });

  test('a device at its memoryLimit can be read after a check, and a failed one is not lost', async () => {
    tl.registerBackend(cpu({ name: 'full', memoryLimit: 1024 }));
    const device = await tl.getDevice('full');
    const readWhenFull = async (holds) => {
      const own = new Scope();
      const x = own.run(() => tensor(holds, { device }));
      tl.check(x, 'it failed');
      expect(() => own.run(() => Array.from({ length: 100 }, () => x.logicalNot()))).toThrow(tl.OutOfMemoryError);
      return x.item().finally(() => own.dispose());
    };
    expect(await readWhenFull(true)).toBe(1);
    await expect(readWhenFull(false)).rejects.toThrow('it failed');
    await tl.unregisterBackend('full');
  });

  test('a tensor that no buffer can hold is refused at the call', () => {
    expect(() => zeros([2 ** 20, 2 ** 20])).toThrow(tl.LimitError);
    expect(() => tl.linspace(0, 1, 2 ** 31, { dtype: 'int32' })).toThrow(tl.LimitError);
    expect(fresh.live()).toEqual(NOTHING);
  });
});
