import { cpu, cpuKernel } from '@tensorloom/backend-cpu';
import { wasm, wasmKernel } from '@tensorloom/backend-wasm';
import {
  ArgumentError,
  compile,
  defineKernel,
  getDevice,
  init,
  listBackends,
  randn,
  registerBackend,
  scope,
  tensor,
  unregisterBackend,
} from '@tensorloom/core';
import { PRIORITY } from '@tensorloom/core/backend';
import { flashAttention } from '@tensorloom/nn';
import { afterEach, expect, test, vi } from 'vitest';
import { startWasm } from './devices.js';

afterEach(async () => {
  vi.unstubAllGlobals();
  for (const { name } of listBackends()) if (!name.startsWith('wasm-')) await unregisterBackend(name);
});

test.each([
  ['a software GPU', PRIORITY.softwareGpu, 'wasm'],
  ['a hardware GPU', PRIORITY.hardwareGpu, 'gpu'],
])('init() ranks it against %s', async (_, priority, winner) => {
  registerBackend({ ...cpu({ name: 'gpu' }), probe: async () => priority });
  registerBackend(cpu());
  registerBackend(wasm({ threads: 1 }));
  expect((await init()).name).toBe(winner);
});

test.each([
  [{ threads: 0 }, /threads must be an integer from 1 to 256, not 0/],
  [{ threads: 1.5 }, /threads must be an integer/],
  [{ threads: '2' }, /threads must be an integer/],
  [{ relaxedSimd: 'no' }, /relaxedSimd must be true or false/],
  [{ thread: 2 }, /unknown option 'thread'/],
])('refuses %j', (options, message) => {
  expect(() => wasm(options)).toThrow(ArgumentError);
  expect(() => wasm(options)).toThrow(message);
});

test('where there is no WebAssembly it says so, and init() goes on to the next backend', async () => {
  vi.stubGlobal('WebAssembly', undefined);
  registerBackend(wasm());
  registerBackend(cpu());
  expect((await init()).name).toBe('cpu');
  await expect(getDevice('wasm')).rejects.toThrow(/no WebAssembly/);
});

test('dataSync() reads a result, and a view of it', async () => {
  const x = tensor([1, 2, 3, 4], { device: await startWasm() }).reshape([2, 2]);
  expect([...x.matmul(x).dataSync()]).toEqual([7, 10, 15, 22]);
  expect([...x.transpose().dataSync()]).toEqual([1, 3, 2, 4]);
});

test('other sizes and scalars compile nothing new', async () => {
  const device = await startWasm({ threads: 1 });
  const run = (length) =>
    scope(() => {
      const x = randn([2, length, 24], { device }).mul(length);
      flashAttention(x, x, x, { causal: true }).matmul(x.transpose(1, 2)).softmax().sum(-1);
    });
  run(70);
  const { kernelsCompiled } = device.stats();
  for (let length = 71; length < 120; length++) run(length);
  expect(kernelsCompiled).toBeGreaterThan(0);
  expect(device.stats().kernelsCompiled).toBe(kernelsCompiled);
});

test('a compiled function lists its code', async () => {
  const x = tensor([1, 4, 9], { device: await startWasm() });
  const root = compile((value) => value.sqrt().add(1));
  expect(await root(x).array()).toEqual([2, 3, 4]);
  expect(root.source(x)).toMatch(/func map.*f32x4\.sqrt.*f32x4\.add/s);
});

test('a custom kernel runs with wasmKernel, and without one is an error that says so', async () => {
  const x = tensor([1, 2, 3], { device: await startWasm({ threads: 2 }) });
  const scale = ([input], [output], { factor }) => output.set(input.map((value) => value * factor));
  const define = (implementation) =>
    defineKernel({ name: 'scale', outputs: ([input]) => [input], implementations: [implementation] });
  expect(await define(wasmKernel(scale))([x], { factor: 2 })[0].array()).toEqual([2, 4, 6]);
  expect(() => define(cpuKernel(scale))([x], { factor: 2 })).toThrow(/scale.*wasm/);
});
