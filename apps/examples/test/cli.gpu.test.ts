import { expect, test } from 'vitest';
import { greedyExample, runCli, tinyModel } from './cli.js';

test('WebGPU agrees with the reference, and Node then exits by itself', async () => {
  const { code, stdout } = await runCli([]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^ {2}webgpu +ready +\S/m);
  expect(stdout).toMatch(/^ {2}webgpu +[\d.]+ ms +\d\.\de[-+]\d+$/m);
  expect(stdout).toMatch(/backends agree within 1e-4/);
});

test("generate gives PyTorch's greedy text on WebGPU, and Node then exits by itself", async () => {
  const { prompt, count, text } = await greedyExample();
  const flags = ['--backend', 'webgpu', '--model', tinyModel, '--prompt', prompt, '--max-tokens', String(count)];
  const { code, stdout, stderr } = await runCli(['generate', ...flags]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: `${text}\n` });
  expect(stderr).toContain('tokens/s, on webgpu');
});
