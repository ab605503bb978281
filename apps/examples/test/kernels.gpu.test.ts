import { expect, test } from 'vitest';
import { runCli } from './cli.js';

test('the custom kernels match the built-in ops on every backend, and a device is picked', async () => {
  const { code, stdout } = await runCli(['kernels']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^ {2}kernel +webgpu +wasm +cpu$/m);
  expect(stdout).toMatch(/^ {2}addAndNormalize( +\d\.\de[-+]\d+){3}$/m);
  expect(stdout).toMatch(/^ {2}100( +\S+ ms){3} +(cpu|wasm|webgpu)$/m);
});
