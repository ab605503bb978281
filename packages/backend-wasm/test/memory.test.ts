import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { wasm } from '@tensorloom/backend-wasm';
import { runConformance } from '@tensorloom/conformance';
import { compile, full, LimitError, OutOfMemoryError, ones, tensor } from '@tensorloom/core';
import { backendOf } from '@tensorloom/core/backend';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { letFinalizersRun } from '../../../test/steady-counts.js';
import { startWasm } from './devices.js';

// Pages that nothing touches cost nothing, so these tests fill the address space through the backend, not with tensors.
const [MIB, GIB] = [2 ** 20, 2 ** 30];

test('buffers never overlap, and freeing them all leaves no gap', async () => {
  const backend = await wasm({ threads: 1 }).start();
  const first = backend.allocate(16);
  backend.free(first);
  fc.assert(
    fc.property(
      fc.array(
        fc.tuple(fc.oneof(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 60_000 })), fc.option(fc.nat())),
        { maxLength: 80 },
      ),
      (steps) => {
        const live = [];
        for (const [units, victim] of steps) {
          const { address, length } = live[live.push(backend.allocate(16 * units)) - 1];
          expect(length).toBeGreaterThanOrEqual(16 * units);
          const overlaps = (other) => other.address < address + length && address < other.address + other.length;
          expect(live.filter(overlaps)).toHaveLength(1);
          if (victim !== null) backend.free(live.splice(victim % live.length, 1)[0]);
        }
        for (const buffer of live) backend.free(buffer);
        const whole = backend.allocate(100 * MIB);
        expect(whole.address).toBe(first.address);
        backend.free(whole);
      },
    ),
    { seed: 1 },
  );
});

test.each([1, 2])('on %i threads, the end of 4 GiB is an OutOfMemoryError, and the device goes on', async (threads) => {
  const device = await startWasm({ threads });
  const kept = tensor([1, 2, 3], { device });
  backendOf('test', device).allocate(4 * GIB - 40 * MIB);
  const fill = (mebibytes) => full([(mebibytes * MIB) / 4], 1, { device }).add(1);

  // Sizes that never repeat, and add up to many times what is left.
  for (let mebibytes = 16; mebibytes >= 2; mebibytes--) {
    using source = ones([(mebibytes * MIB) / 4], { device });
    using doubled = source.add(source);
    using total = doubled.sum();
    expect(await total.item()).toBe((mebibytes * MIB) / 2);
  }
  expect(() => fill(64)).toThrow(OutOfMemoryError);
  expect(() => fill(64)).toThrow(/no more than 4 GiB/);
  expect(await kept.mul(2).array()).toEqual([2, 4, 6]);
  expect(await fill(8).mean().item()).toBe(2);
});

test('a tensor that could never fit is a LimitError', async () => {
  const device = await startWasm({ threads: 1 });
  expect(() => ones([2 ** 30 + 4], { device }).add(1)).toThrow(LimitError);
});

test('a compiled function does not keep the memory of a disposed device', async () => {
  const { Memory } = WebAssembly;
  let memory: WeakRef<object>;
  WebAssembly.Memory = new Proxy(Memory, {
    construct(_, [descriptor]) {
      memory = new WeakRef(new Memory(descriptor));
      return memory.deref();
    },
  });
  const device = await startWasm({ threads: 1, relaxedSimd: false }).finally(() => {
    WebAssembly.Memory = Memory;
  });
  const double = compile((x) => x.mul(2));
  expect(await double(tensor([1, 2], { device })).array()).toEqual([2, 4]);
  await device.dispose();

  setFlagsFromString('--expose-gc');
  await vi.waitFor(
    () => {
      runInNewContext('gc')();
      expect(memory.deref() === undefined).toBe(true);
    },
    { timeout: 30_000 },
  );
  expect(await double(tensor([3], { device: await startWasm({ threads: 1 }) })).array()).toEqual([6]);
});

test('memoryLimit holds', async () => {
  const device = await startWasm({ threads: 1, memoryLimit: MIB });
  expect(() => ones([MIB], { device }).add(1)).toThrow(OutOfMemoryError);
});

test('every kind of kernel works at addresses that a signed integer cannot hold', async () => {
  const plugin = wasm({ threads: 2 });
  const high = {
    ...plugin,
    async start() {
      const backend = await plugin.start();
      backend.allocate(3 * GIB);
      return backend;
    },
  };
  const report = await runConformance(high, {
    filter: ['pytorch/', 'quantized/', 'index/*/float32', 'order/*/float32'],
  });
  expect(report.results.filter(({ status }) => status === 'failed')).toEqual([]);
  expect(report.passed).toBeGreaterThan(100);
});

test.each([
  [4, { threads: 1 }],
  [64, { threads: 2 }],
  [8, { threads: 1, memoryLimit: 100 * MIB }],
])('a loop that reads may forget tensors of %i MiB, past all the memory there is (%j)', async (mebibytes, options) => {
  letFinalizersRun();
  const device = await startWasm(options);
  const x = ones([(mebibytes * MIB) / 4], { device });
  const total = options.memoryLimit ? 3 * options.memoryLimit : 5 * GIB;
  for (let step = 0; step * mebibytes * MIB < total; step++) {
    expect(await x.add(step).slice(-1).item()).toBe(step + 1);
  }
  expect(device.stats().peakBytes).toBeLessThan(GIB);
});
