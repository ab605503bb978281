import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, grad, init, ones, randn, registerBackend, scope, unregisterBackend } from '@tensorloom/core';
import { flashAttention } from '@tensorloom/nn';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { startWasm } from './devices.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

test('there is a thread for each core', async () => {
  const { info } = await startWasm();
  expect(info.limits.threads).toBe(availableParallelism());
  expect(info.features.includes('threads')).toBe(availableParallelism() > 1);
});

test('without shared memory there is one', async () => {
  vi.stubGlobal('SharedArrayBuffer', undefined);
  const device = await startWasm({ threads: 4 });
  expect(device.info.limits.threads).toBe(1);
  expect(await randn([512, 512], { device }).softmax().sum().item()).toBeCloseTo(512, 2);
});

test('where shared memory is refused, init() prefers one thread to the reference', async () => {
  const { Memory } = WebAssembly;
  // biome-ignore lint/complexity/useArrowFunction: it is called with `new`
  vi.spyOn(WebAssembly, 'Memory').mockImplementation(function (descriptor) {
    if (descriptor.shared) throw new RangeError('Out of memory');
    return new Memory(descriptor);
  });
  for (const plugin of [cpu(), wasm({ name: 'refused', threads: 4 })]) {
    registerBackend(plugin);
    onTestFinished(() => unregisterBackend(plugin.name));
  }
  const device = await init();
  expect([device.name, device.info.limits.threads]).toEqual(['refused', 1]);
  expect(await randn([512, 512]).softmax().sum().item()).toBeCloseTo(512, 2);
});

test('the number of threads changes no bit of a result', async () => {
  const resultsOn = async (threads) => {
    const device = await startWasm({ threads });
    const [x, y] = [1, 2].map((seed) => randn([301, 777], { seed, device }));
    const heads = randn([3, 333, 40], { seed: 3, device });
    const attend = (q) => flashAttention(q, q, q, { causal: true, window: 200 });
    const products = [x.matmul(y.transpose()), x.slice([0, 1]).matmul(y.transpose()), x.sum(1).matmul(y)];
    const results = [...products, x.sum(), x.sum(0), x.softmax(), attend(heads), grad((q) => attend(q).sum())(heads)];
    return results.map((result) => Buffer.from(result.dataSync().buffer));
  };
  const expected = await resultsOn(1);
  for (const threads of [2, 5]) {
    const actual = await resultsOn(threads);
    expect(actual.map((bytes, index) => bytes.equals(expected[index]))).toEqual(expected.map(() => true));
  }
});

test('a small op stays on the calling thread, and workers take a share of a large one', async () => {
  const device = await startWasm({ threads: 2 });
  const [small, large] = [32, 512].map((side) => randn([side, side], { device }));
  // A thread counts down once to take a task, and once when it has done it.
  const countDown = vi.spyOn(Atomics, 'sub');
  small.matmul(small).add(1).softmax().sum();
  expect(countDown).not.toHaveBeenCalled();

  await vi.waitFor(
    () => {
      countDown.mockClear();
      scope(() => void large.matmul(large));
      const tasks = Math.max(...countDown.mock.results.map(({ value }) => value));
      expect(Math.floor(countDown.mock.calls.length / 2)).toBeLessThan(tasks);
    },
    { timeout: 60_000 },
  );
});

test('an op that is cut short spoils no later one', async () => {
  const x = ones([512, 512], { device: await startWasm({ threads: 3 }) }).add(1);
  const multiplyForEver = () => {
    for (;;) x.matmul(x).dispose();
  };
  x.matmul(x);
  for (let round = 0; round < 5; round++) {
    expect(() => runInNewContext('multiplyForEver()', { multiplyForEver }, { timeout: 20 })).toThrow(/timed out/);
    const product = x.matmul(x.add(round));
    expect([await product.min().item(), await product.max().item()]).toEqual(Array(2).fill(1024 * (2 + round)));
  }
});

test.each([
  ['without dispose()', ''],
  ['after dispose()', 'await device.dispose();'],
])('Node exits by itself, and in silence, %s', async (_, ending) => {
  const program = `
    import { wasm } from '@tensorloom/backend-wasm';
    import { init, ones, registerBackend } from '@tensorloom/core';
    registerBackend(wasm({ threads: 3 }));
    const device = await init();
    const x = ones([256, 256]).add(1);
    console.log(device.info.limits.threads, await x.matmul(x).mean().item());
    ${ending}`;
  const options = { cwd: import.meta.dirname, timeout: 60_000, env: { ...process.env, FORCE_COLOR: '0' } };
  const output = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', program], options);
  expect(output).toEqual({ stdout: '3 1024\n', stderr: '' });
});

test('a worker that never ends its task loses the device, and a new one works', async () => {
  const device = await startWasm({ threads: 2 });
  const x = ones([256, 256], { device }).add(1);
  x.matmul(x);
  // A task that is never counted off is all that the calling thread sees of a worker's death.
  const { store } = Atomics;
  vi.spyOn(Atomics, 'store').mockImplementationOnce((words, unfinished, tasks) => store(words, unfinished, tasks + 1));
  let now = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => (now += 100));
  vi.spyOn(Atomics, 'wait').mockReturnValue('timed-out');
  const loss = expect.objectContaining({
    name: 'DeviceLostError',
    message: expect.stringMatching(/worker has stopped/),
  });
  expect(() => x.matmul(x)).toThrow(loss);
  vi.restoreAllMocks();
  expect(() => x.add(1)).toThrow(loss);
  expect(await device.lost).toMatchObject({ reason: 'lost' });
  const y = ones([256, 256], { device: await getDevice(device.name) });
  expect(await y.matmul(y).mean().item()).toBe(256);
});
