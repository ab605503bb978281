import { expect, test } from 'vitest';
import { runCli } from './cli.js';

test('with no arguments it lists the backends, gives the reason for one that cannot start, and goes on', async () => {
  const { code, stdout } = await runCli([], { preload: 'backends/absent.js' });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^ {2}absent +unavailable +.*no such hardware/m);
  expect(stdout).toMatch(/^ {2}webgpu +(ready|unavailable) +\S/m);
  expect(stdout).toMatch(/^ {2}wasm +ready +Wasm SIMD/m);
  expect(stdout).toMatch(/^ {2}cpu +ready +\S/m);
  expect(stdout).toMatch(/^ {2}cpu +[\d.]+ ms/m);
});

test('backends that disagree are named, and the exit code is 1', async () => {
  const { code, stdout, stderr } = await runCli([], { preload: 'backends/faulty.js' });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ {2}skewed +[\d.]+ ms +1\.0e-3$/m);
  expect(stdout).not.toContain('agree');
  expect(stderr).toMatch(/^error: Not within 1e-4 of cpu: skewed, nan\.$/m);
});
