import { cpu, cpuKernel } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { afterEach, describe, expect, test } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { compile, ones, scope, tensor, variable, zeros } = tl;
const fresh = useFreshDevice();
const MIB = 2 ** 20;
/** Steps that do not fuse, and so have intermediates. */
const scans = (x, count = 4) => Array.from({ length: count }).reduce((y) => y.cumSum(0), x);

afterEach(() => tl.unregisterBackend('other').catch(() => {}));

async function startOther(plugin) {
  tl.registerBackend({ ...plugin, name: 'other' });
  tl.setDefaultDevice(await tl.getDevice('other'));
  return tl.defaultDevice();
}

/** A backend that only takes notes, so that a test can use gigabytes. Each of its launches wants scratch. */
async function startRecorder() {
  const log = { allocated: 0, held: new Set(), launches: [] };
  const { info } = await cpu().start();
  const backend = {
    info,
    allocate: () => log.held.add(++log.allocated) && log.allocated,
    free: (buffer) => expect(log.held.delete(buffer)).toBe(true),
    write() {},
    supports: () => false,
    prepare: () => ({ scratch: [1024] }),
    launch(_, launch) {
      const written = [...launch.outputs, ...launch.scratch];
      expect([...launch.inputs, ...written].every((buffer) => log.held.has(buffer))).toBe(true);
      expect(written.filter((buffer, i) => launch.inputs.includes(buffer) || written.indexOf(buffer) < i)).toEqual([]);
      log.launches.push(launch);
    },
    async synchronize() {},
    dispose() {},
  };
  const device = await startOther({ ...cpu(), start: () => backend });
  /** The launches of `fn`, whose tensors are freed. */
  const launchesOf = (fn) => {
    log.launches = [];
    scope(() => void fn());
    return log.launches.splice(0);
  };
  return { device, log, launchesOf };
}

describe('a warm replay', () => {
  test.each([
    ['small', 1000],
    ['larger than the pool', 200 * MIB],
  ])('meets the same buffers when its values are %s', async (_, length) => {
    const { log, launchesOf } = await startRecorder();
    const x = zeros([length]);
    const compiled = compile((input) => [scans(input).add(scans(input.flip(0))), scans(input, 2)]);
    const first = launchesOf(() => compiled(x));
    const { allocated } = log;
    for (let call = 0; call < 3; call++) expect(launchesOf(() => compiled(x))).toEqual(first);
    expect(log.allocated).toBe(allocated);
  });

  test('keeps its intermediates where they are while other work comes and stays', async () => {
    const { launchesOf } = await startRecorder();
    const x = zeros([1000]);
    const [compiled, larger] = [compile((input) => scans(input)), compile((input) => scans(input.tile([9])))];
    larger(x);
    const first = launchesOf(() => tl.keep(compiled(x)));
    scans(x);
    larger(x);
    expect(launchesOf(() => compiled(x)).slice(0, -1)).toEqual(first.slice(0, -1));
  });

  test('leaves the launches of earlier calls as they were', async () => {
    const { launchesOf } = await startRecorder();
    const compiled = compile((x) => x.add(tl.rand([4])));
    const first = launchesOf(() => compiled(tl.keep(zeros([4]))));
    const snapshot = structuredClone(first);
    expect(launchesOf(() => compiled(zeros([4]))).at(-1).scalars).not.toEqual(snapshot.at(-1).scalars);
    expect(first).toEqual(snapshot);
  });

  test('creates no buffer for variables that it replaces', async () => {
    const { log } = await startRecorder();
    const weights = scope(() => [1, 2, 3].map(() => variable(zeros([100 * MIB]))));
    const step = compile(() => weights.map((weight) => weight.assign(scans(weight, 2))));
    step();
    const { allocated } = log;
    for (let call = 0; call < 4; call++) step();
    expect(log.allocated).toBe(allocated);
  });
});

describe('what a plan keeps', () => {
  test('is pooled, not live, and goes with trim and with dispose', () => {
    const x = ones([1024]);
    const compiled = compile((input) => scans(input, 20).max());
    for (const release of [() => fresh.device.trim(), () => compiled.dispose()]) {
      const { liveBytes } = fresh.device.stats();
      compiled(x);
      expect(fresh.device.stats()).toMatchObject({ liveBytes: liveBytes + 4, pooledBytes: 2 * 4096 });
      release();
      expect(fresh.device.stats().pooledBytes).toBe(0);
    }
  });

  test('does not grow with the number of plans', async () => {
    const { device } = await startRecorder();
    const compiled = compile((x) => scans(x).max());
    for (let length = 1; length <= 9; length++) {
      const x = zeros([length * MIB]);
      compiled(x);
      for (let other = 0; other < 10; other++) compile((input) => scans(input).max())(x);
    }
    expect(device.stats().pooledBytes).toBeLessThan(2.2 * 9 * 4 * MIB);
  });

  test('counts in peakBytes at every call', () => {
    const x = ones([1000]);
    const compiled = compile((input) => scans(input).max());
    compiled(x).dispose();
    ones([5000]);
    compiled(x).dispose();
    expect(fresh.device.stats().peakBytes).toBe(20_000 + 3 * 4000);
  });

  test('gives way under memoryLimit', async () => {
    const device = await startOther(cpu({ memoryLimit: 4 * 4096 }));
    const x = zeros([1024]);
    const compiled = compile((input) => scans(input).max());
    compiled(x).dispose();
    ones([3 * 1024]).dispose();
    expect(valuesOf(compiled(x))).toEqual([0]);
    expect(device.stats().liveBytes + device.stats().pooledBytes).toBeLessThanOrEqual(4 * 4096);
  });

  test('is no reason to fail where eager code has room', async () => {
    const device = await startOther(cpu({ memoryLimit: 3 * 4096 }));
    const x = tl.fromBytes(new Uint8Array(4096).fill(1, 0, 1), { shape: [1024], dtype: 'int32' });
    const compiled = compile((input) => scans(input, 3));
    for (let call = 0; call < 2; call++) scope(() => expect(valuesOf(compiled(x)).slice(0, 4)).toEqual([1, 3, 6, 10]));
    const hog = ones([1024]);
    expect(() => compiled(x)).toThrow(tl.OutOfMemoryError);
    expect(device.stats()).toMatchObject({ liveTensors: 2, liveBytes: 2 * 4096 });
    hog.dispose();
    expect(valuesOf(compiled(x))[3]).toBe(10);
  });

  test('is safe from a compiled function that a kernel calls', () => {
    const inner = compile((x) => scans(x));
    const calling = tl.defineKernel({
      name: 'calling',
      outputs: ([input]) => [input],
      implementations: [
        cpuKernel(([input], [output]) => {
          scope(() => void inner(tensor([100, 100])));
          output.set(input);
        }),
      ],
    });
    const outer = compile((x) => scans(calling([scans(x, 2)])[0], 1));
    scope(() => expect(valuesOf(outer(tensor([1, 1])))).toEqual([1, 4]));
    expect(fresh.live()).toEqual(NOTHING);
  });
});

test('a call that runs out of memory changes no variable', async () => {
  await startOther(cpu({ memoryLimit: 40_000 }));
  const [count, total] = [variable(tensor(0)), variable(zeros([2]))];
  const step = compile((x) => {
    count.assign(count.add(1));
    total.write(total.slice([0, 1]).add(1));
    return scans(x, 2);
  });
  scope(() => expect(() => step(ones([4000]))).toThrow(tl.OutOfMemoryError));
  expect([count.dataSync()[0], valuesOf(total)]).toEqual([0, [0, 0]]);
  step(ones([2]));
  expect([count.dataSync()[0], valuesOf(total)]).toEqual([1, [1, 0]]);
});

test('one function may work on two devices', async () => {
  const here = ones([2]);
  await startOther(cpu());
  const results = compile((a, b) => [scans(a, 2), scans(b, 3)])(here, ones([2]));
  expect(results.map((result) => [result.device.name, ...valuesOf(result)])).toEqual([
    ['cpu', 1, 3],
    ['other', 1, 4],
  ]);
});

test('a small value that lives long does not hold the slot of a large one', async () => {
  const { device } = await startRecorder();
  const x = zeros([3, MIB / 4]);
  // As in a training step: each layer has a large intermediate, and keeps a small one until the end.
  const compiled = compile((input) => {
    let y = input.slice(0);
    const kept = Array.from({ length: 12 }, () => {
      y = input.add(y).cumSum(1).sum(0).cumSum(0);
      return y;
    });
    return kept.reduceRight((total, each) => total.add(each).cumSum(0)).sum();
  });
  scope(() => void compiled(x));
  const { pooledBytes, peakBytes, liveBytes } = device.stats();
  expect(pooledBytes).toBeLessThan(1.5 * (peakBytes - liveBytes));
});
