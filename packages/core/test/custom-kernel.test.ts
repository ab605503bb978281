import { cpu, cpuKernel } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { compile, defineKernel, grad, ones, pickDevice, scope, tensor } = tl;
const fresh = useFreshDevice();

const definition = {
  name: 'scale',
  outputs: ([x]) => [x, { shape: [], dtype: 'int32' }],
  gradient: ({ cotangents, params }) => [cotangents[0].mul(params.factor)],
  implementations: [
    cpuKernel(([x], [y, count], { factor }) => {
      for (let i = 0; i < x.length; i++) y[i] = x[i] * factor;
      count[0] += x.length;
    }),
  ],
};

async function startSecond(overrides) {
  tl.registerBackend({ ...cpu({ name: 'second' }), ...overrides });
  onTestFinished(() => tl.unregisterBackend('second'));
  return tl.getDevice('second');
}

test('runs on views, float16 and empty tensors, with outputs that start as zeros', () => {
  const scale = defineKernel(definition);
  scope(() => {
    const x = tensor([1, 2, 3, 4], { shape: [2, 2], dtype: 'float16' }).transpose();
    for (const factor of [2, 0.5]) {
      scope(() => expect(scale([x], { factor }).map(valuesOf)).toEqual([[1, 3, 2, 4].map((v) => v * factor), [4]]));
    }
    expect(scale([ones([0])], { factor: 1 }).map(valuesOf)).toEqual([[], [0]]);
  });
  expect(fresh.live()).toEqual(NOTHING);
});

test('two kernels of one name do not share code', () => {
  const constant = (value) => defineKernel({ ...definition, implementations: [cpuKernel((_, [y]) => y.fill(value))] });
  expect([1, 2].map((value) => valuesOf(constant(value)([ones([1])])[0]))).toEqual([[1], [2]]);
});

test('cannot change its inputs, and must be synchronous', () => {
  const run = (fn, x) => defineKernel({ ...definition, implementations: [cpuKernel(fn)] })([x]);
  const x = tensor([2, 1]);
  expect(valuesOf(run(([input], [output]) => output.set(input.sort()), x)[0])).toEqual([1, 2]);
  expect(valuesOf(x)).toEqual([2, 1]);
  expect(() => run(async () => {}, x)).toThrow(/synchronous/);
});

test('works under compile and grad', () => {
  const scale = defineKernel(definition);
  const gradient = compile(
    grad((x) =>
      scale([x.add(1)], { factor: 3 })[0]
        .square()
        .sum(),
    ),
  );
  expect([0, 1].map((x) => valuesOf(gradient(tensor([x]))))).toEqual([[18], [36]]);
});

test('says what is missing', async () => {
  const flat = defineKernel({ ...definition, gradient: undefined });
  expect(() => grad((x) => flat([x], { factor: 1 })[0].sum())(ones([1]))).toThrow(/'scale' has no gradient/);
  expect(() => flat([ones([1])], { factor: '2' })).toThrow(/parameter factor must be a number/);
  const device = await startSecond({ kind: 'exotic' });
  expect(() => flat([ones([1], { device })])).toThrow(/no implementation for 'second' \(kind exotic\), only for cpu/);
  expect(() => defineKernel({ ...definition, cost: { overhed: 1 } }).worthwhile(1)).toThrow(/'overhed'/);
  expect(() => defineKernel({ ...definition, implementations: [] })).toThrow(tl.ArgumentError);
});

test('reports its bytes and the default cost', () => {
  const scale = defineKernel(definition);
  const inputs = [{ shape: [10, 10], dtype: 'float16' }];
  expect([scale.name, scale.inputBytes(inputs), scale.outputBytes(inputs)]).toEqual(['scale', 200, 204]);
  expect(scale.estimateDuration(2e6, fresh.device)).toBe(2);
  expect([scale.worthwhile(10_000), scale.worthwhile(10_001)]).toEqual([false, true]);
});

test('pickDevice sends large work to the better device, and small work to the plainer', async () => {
  const start = () => {
    const backend = cpu().start();
    return Object.assign(backend, { info: { ...backend.info, priority: 400 } });
  };
  await startSecond({ start });
  const scale = defineKernel(definition);
  expect([100, 1e6].map((size) => pickDevice(scale, size).name)).toEqual(['cpu', 'second']);
});

test('calibrate measures transfers too, and moves the point of choice', async () => {
  // A clock that only the devices advance: the first takes 1 µs an element, and the second 5 ms a read.
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const start = () => {
    const backend = cpu().start();
    const read = async (...args) => {
      now += 5;
      return backend.readSync(...args);
    };
    return Object.assign(backend, { read });
  };
  const second = await startSecond({ kind: 'remote', start });
  const slow = cpuKernel(([x]) => {
    now += x.length / 1000;
  });
  const free = { ...cpuKernel(() => {}), kind: 'remote' };
  const kernel = defineKernel({ name: 'timed', outputs: ([x]) => [x], implementations: [slow, free] });

  await kernel.calibrate({ inputs: (size, device) => [ones([size], { device })], sizes: [1000, 20_000] });
  expect(kernel.estimateDuration(3000, fresh.device)).toBeCloseTo(3);
  expect(kernel.estimateDuration(3000, second)).toBeCloseTo(5);
  expect([4900, 5100].map((size) => pickDevice(kernel, size).name)).toEqual(['cpu', 'second']);
  expect(fresh.live()).toEqual(NOTHING);
});
