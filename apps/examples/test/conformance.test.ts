import { expect, it } from 'vitest';
import { runCli } from './cli.js';

it('runs the suite on every backend at hand, and names those that are not', async () => {
  const { code, stdout } = await runCli(['conformance', '--filter', 'unary/abs/int32']);
  expect(stdout).toMatch(/^ok +wasm .*: 1 passed, 0 failed/m);
  expect(stdout).toMatch(/^ok +jit .*: 1 passed, 0 failed/m);
  expect(stdout).toMatch(/^ok +cpu .*: 1 passed, 0 failed/m);
  expect(stdout).toMatch(/^(ok +webgpu-baseline |Left out webgpu-baseline, which cannot start: .)/m);
  expect(stdout).toMatch(/^abs .*✓ ✓/m);
  expect(code).toBe(0);
});

it('adds several filters up', async () => {
  const { stdout } = await runCli([
    'conformance',
    '--backend=wasm',
    '--filter=unary/abs/int32',
    '--filter=unary/neg/int32',
  ]);
  expect(stdout).toMatch(/^ok +wasm .*: 2 passed, 0 failed/m);
});

it.each([
  [['--backend', 'tpu'], "Unknown backend 'tpu'"],
  [['--filter', 'nothing-at-all'], 'No case matches'],
])('refuses %j', async (args, message) => {
  const { code, stderr } = await runCli(['conformance', ...args]);
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});
