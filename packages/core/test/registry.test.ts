import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { afterEach, expect, test, vi } from 'vitest';

const { DeviceError, getDevice, init, listBackends, registerBackend, unregisterBackend } = tl;

afterEach(() => Promise.all(listBackends().map(({ name }) => unregisterBackend(name))));

function ranked(name, priority, start = cpu().start) {
  return { ...cpu({ name }), probe: async () => priority, start: vi.fn(start) };
}

function broken() {
  throw new Error('no driver');
}

test('without a backend, each call says what to do', async () => {
  expect(() => tl.ones([1])).toThrow(/await init\(\)/);
  await expect(init()).rejects.toThrow(/registerBackend/);
  await expect(getDevice('cpu')).rejects.toThrow(DeviceError);
  expect(() => registerBackend(cpu)).toThrow(/call the function/);
});

test('an equal plugin again is harmless, and a different one or another version is refused', () => {
  registerBackend(cpu());
  registerBackend(cpu());
  expect(() => registerBackend(cpu({ memoryLimit: 1000 }))).toThrow(/already registered as 'cpu'/);
  expect(() => registerBackend({ ...cpu({ name: 'old' }), apiVersion: 0 })).toThrow(/apiVersion 0/);
  expect(listBackends()).toEqual([{ name: 'cpu', status: 'registered' }]);
});

test('init starts the best backend that can start, and no other', async () => {
  const plugins = [ranked('slow', 1), ranked('best', 3, broken), ranked('fast', 2)];
  for (const plugin of plugins) registerBackend(plugin);
  expect((await init()).name).toBe('fast');
  expect(tl.ones([1]).device.name).toBe('fast');
  expect(plugins[0].start).not.toHaveBeenCalled();
  expect(listBackends()).toEqual([
    { name: 'slow', status: 'registered' },
    { name: 'best', status: 'unavailable', reason: 'no driver' },
    { name: 'fast', status: 'ready' },
  ]);
});

test('init gives every reason when none can start', async () => {
  registerBackend(ranked('first', 1, broken));
  registerBackend({ ...cpu({ name: 'second' }), probe: () => Promise.reject(new Error('no adapter')) });
  await expect(init()).rejects.toThrow(/first: no driver\n\s+second: no adapter/);
});

test('concurrent callers share one start', async () => {
  const plugin = ranked('shared', 1);
  registerBackend(plugin);
  expect(new Set(await Promise.all([getDevice('shared'), getDevice('shared'), init()])).size).toBe(1);
  expect(plugin.start).toHaveBeenCalledTimes(1);
});

test('a disposed device refuses work, and getDevice starts a new default', async () => {
  registerBackend(cpu());
  const first = await init();
  const x = tl.ones([1]);
  await first.dispose();
  expect((await first.lost).reason).toBe('disposed');
  expect(() => x.add(1)).toThrow(tl.DisposedError);
  x.dispose();
  const second = await getDevice('cpu');
  expect(second).not.toBe(first);
  expect(tl.defaultDevice()).toBe(second);
});

test('tensors move between devices only when asked', async () => {
  registerBackend(cpu());
  registerBackend(cpu({ name: 'other' }));
  const [here, there] = [await init(), await getDevice('other')];
  const x = tl.tensor([[1, 2]], { dtype: 'float16' }).transpose();
  const y = await x.to(there);
  for (const op of [tl.add, (a, b) => tl.matmul(a, b.transpose()), (a, b) => tl.concat([a, b])]) {
    expect(() => op(x, y)).toThrow(/different devices, 'cpu' and 'other'/);
  }
  expect([y.device, y.dtype, await y.array()]).toEqual([there, 'float16', [[1], [2]]]);
  expect([here.stats().downloadedBytes, there.stats().uploadedBytes]).toEqual([4, 4]);
});

test('profile times each kernel, and exports a trace', async () => {
  registerBackend(cpu());
  const device = await init();
  const profile = await device.profile(() => tl.ones([8, 8]).exp().sum().item());
  expect(profile.result).toBeCloseTo(64 * Math.E, 3);
  expect(Object.fromEntries(profile.kernels.map(({ name, calls }) => [name, calls]))).toEqual({ map: 2, reduce: 1 });
  expect(JSON.parse(profile.toChromeTrace()).traceEvents.map(({ name }) => name)).toEqual(['map', 'map', 'reduce']);
  expect(String(profile)).toMatch(/ms +3 × {2}in all/);
});
