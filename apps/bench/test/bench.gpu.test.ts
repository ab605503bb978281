import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, ones, registerBackend } from '@tensorloom/core';
import { expect, onTestFinished, test } from 'vitest';
import { countNewObjects } from '../src/contenders/count-objects.js';
import type { Report } from '../src/report/report.js';
import { workloads } from '../src/rows/workloads.js';

test('a run measures the ceilings, gets every row right, and writes its files', async () => {
  const out = mkdtempSync(join(tmpdir(), 'bench-'));
  onTestFinished(() => rmSync(out, { recursive: true }));
  const main = fileURLToPath(new URL('../dist/main.js', import.meta.url));
  const args = ['--contenders', 'tensorloom', '--batch-ms', '1', '--timeout', '100', '--out', out];
  const { stdout } = await promisify(execFile)(process.execPath, [main, ...args], {
    env: { ...process.env, TMPDIR: out },
  });

  const read = (name: string) => readFileSync(join(out, name), 'utf8');
  const { ceilings, rows, isSoftware }: Report = JSON.parse(read('bench.json'));
  expect(Object.values(ceilings).map(({ status }) => status)).toEqual(['done', 'done', 'done', 'done']);
  expect(rows.map(({ cells }) => cells.tensorloom?.status)).toEqual(workloads(isSoftware).map(() => 'right'));
  const dispatchesOf = (kind: string) => {
    const cell = rows.find(({ workload }) => workload.operation.kind === kind)?.cells.tensorloom;
    return cell?.status === 'right' ? cell.counts?.dispatches : undefined;
  };
  // Otherwise these rows would no longer time what they claim to.
  expect(dispatchesOf('transpose')).toBeGreaterThan(0);
  expect(dispatchesOf('recurrence')).toBeGreaterThan(100);
  expect(dispatchesOf('linear')).toBeGreaterThanOrEqual(4);
  expect(dispatchesOf('decoding')).toBeGreaterThan(12);
  expect(stdout).toContain(read('bench.md'));
  expect(readdirSync(out).sort()).toEqual(['bench.json', 'bench.md', 'bench.svg']);
  expect(read('bench.svg')).toContain('class="ours"');
});

test('the count of new objects sees those that the backend makes', async () => {
  registerBackend(webgpu());
  const device = await getDevice('webgpu');
  onTestFinished(() => device.dispose());
  const count = (work: () => Promise<void>) => countNewObjects(gpuDeviceOf(device), work);
  const coldOp = async () => void (await ones([999], { device }).exp().data());
  expect(await count(coldOp)).toBeGreaterThanOrEqual(3);
  expect(await count(() => device.synchronize())).toBe(0);
});
