import { spawnSync } from 'node:child_process';
import { wgslKernel } from '@tensorloom/backend-webgpu';
import { webgpuSync } from '@tensorloom/backend-webgpu/sync';
import * as tl from '@tensorloom/core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { start, stopAll } from './devices.js';

const { ones, tensor } = tl;

describe('webgpuSync', () => {
  beforeAll(() => start(webgpuSync({ limits: { maxStorageBufferBindingSize: 2 ** 16 } })));
  afterAll(stopAll);

  test('dataSync blocks for the result, also while other reads are in flight', async () => {
    const x = tensor([
      [1, 2],
      [3, 4],
    ]);
    const pending = x.sum().item();
    expect([...x.matmul(x).softmax().argMax(1).dataSync()]).toEqual([1, 1]);
    expect(String(x.transpose().slice(0))).toBe('Tensor float32 [2] on webgpu-sync\n[1, 3]');
    expect(await pending).toBe(10);
  });

  test('counts, batches and profiles as the plain backend does', async () => {
    const device = tl.defaultDevice();
    const chain = () => Array.from({ length: 50 }).reduce((x) => x.add(1), ones([3]));
    chain().dataSync();
    const before = device.stats();
    expect([...chain().dataSync()]).toEqual([51, 51, 51]);
    expect(device.stats()).toMatchObject({ dispatches: before.dispatches + 51, submits: before.submits + 1 });
    expect((await device.profile(chain)).timeline).toHaveLength(51);
    expect(device.hasPendingWork).toBe(false);
  });

  test('errors keep their class across the threads', () => {
    expect(() => ones([2 ** 15]).sort()).toThrow(tl.LimitError);
    const implementations = [wgslKernel({ source: 'fn main(index: u32) { nothing(); }' })];
    const [result] = tl.defineKernel({ name: 'broken', outputs: (inputs) => inputs, implementations })([ones([1])]);
    expect(String(result)).toMatch(/unreadable: Kernel 'broken'/);
    expect(() => result.dataSync()).toThrow(/line 1, column 23/);
    tl.check(tensor(false), 'it failed');
    expect(() => ones([1]).dataSync()).toThrow(tl.CheckError);
    expect([...ones([1]).dataSync()]).toEqual([1]);
  });
});

test.each([
  ['webgpu', '', ''],
  ['webgpu', '', 'await device.dispose();'],
  ['webgpu', '', 'ones([500, 500]).sum().data(); await null; process.exit();'],
  ['webgpuSync', '/sync', 'ones([500, 500]).sum().data(); await null; process.exit();'],
  ['webgpuSync', '/sync', ''],
  ['webgpuSync', '/sync', 'await device.dispose();'],
])('Node exits by itself after %s%s %s', (plugin, entry, ending) => {
  const script = `
    import { ${plugin} } from '@tensorloom/backend-webgpu${entry}';
    import { init, ones, registerBackend } from '@tensorloom/core';
    registerBackend(${plugin}());
    const device = await init();
    gc();
    process.stdout.write(String(await ones([5]).sum().item()));
    ones([100, 100]).exp();
    ${ending}`;
  const args = ['--expose-gc', '--input-type=module', '-e', script];
  // Without its cache, a software driver is still compiling when the process ends.
  const env = { ...process.env, MESA_SHADER_CACHE_DISABLE: 'true' };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 60_000, env });
  // Dawn prints these as it finds an adapter, and has no switch for them.
  const noise = stderr.replace(/^Warning: maxDynamic\w+ artificially reduced .*\n/gm, '');
  expect({ status, stdout, noise }).toEqual({ status: 0, stdout: '5', noise: '' });
});

test.each([0, 0.7])('Node may exit when webgpuSync has done %s of its start', (share) => {
  const script = `
    import { webgpuSync } from '@tensorloom/backend-webgpu/sync';
    const began = performance.now();
    if (${share}) await (await webgpuSync().start()).dispose();
    webgpuSync().start();
    setTimeout(() => process.exit(), ${share} * (performance.now() - began));`;
  const { status, signal } = spawnSync(process.execPath, ['--input-type=module', '-e', script], { timeout: 60_000 });
  expect({ status, signal }).toEqual({ status: 0, signal: null });
});
