// How `npm test` behaves without an adapter. With one, this very run is the test.
import { spawnSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';
import { root } from '../scripts/programs.js';
import { parseTestArguments } from '../scripts/tests.js';

const PLAIN = 'apps/examples/test/progress-bar.test.ts';
const GPU = 'apps/examples/test/cli.gpu.test.ts';

// Not through `npm test`, whose build would rewrite files that other tests are reading.
function runWithoutAdapter(env, vitestArgs = [PLAIN, GPU]) {
  const script = `import { runTests } from './scripts/tests.js';
    process.exitCode = await runTests(${JSON.stringify({ driver: 'none', vitestArgs })});`;
  const options = { cwd: root, encoding: 'utf8', env: { ...process.env, NO_COLOR: '1', ...env } };
  return spawnSync(process.execPath, ['--input-type=module', '--eval', script], options);
}

test('--driver is ours, in either spelling, and all else goes to vitest', () => {
  expect(parseTestArguments(['-t', 'a b'])).toEqual({ driver: 'auto', vitestArgs: ['-t', 'a b'] });
  expect(parseTestArguments(['a', '--driver=lavapipe', 'b'])).toEqual({ driver: 'lavapipe', vitestArgs: ['a', 'b'] });
  expect(parseTestArguments(['--driver', 'swiftshader', 'a'])).toEqual({ driver: 'swiftshader', vitestArgs: ['a'] });
  expect(() => parseTestArguments(['--driver=mesa'])).toThrow(/lavapipe, swiftshader, none; got 'mesa'/);
  expect(() => parseTestArguments(['--driver'])).toThrow(/--driver takes/);
});

test('--thorough becomes a mode of vitest', () => {
  expect(parseTestArguments(['--thorough', 'a']).vitestArgs).toEqual(['--mode=thorough', 'a']);
});

test('without an adapter the other tests run, and those left out are named', () => {
  const { status, stdout, stderr } = runWithoutAdapter({ CI: '' });
  expect(status).toBe(0);
  expect(stdout).toMatch(/Test Files.* 1 passed \(1\)/);
  expect(stderr).toContain('SKIPPED for want of a WebGPU adapter');
  expect(stderr).toContain(`  ${GPU}\n`);
});

test('a run that leaves slow tests out says so, and --thorough runs them', () => {
  const args = ['conformance/test/cpu.test.ts', '-t', 'linalg/matmul/float32/tiny'];
  const thorough = runWithoutAdapter({ CI: '' }, parseTestArguments(['--thorough', ...args]).vitestArgs);
  expect(thorough.stdout).toMatch(/Tests +1 passed/);
  expect(thorough.stderr).not.toContain('LEFT OUT');
  // On a GPU every run is thorough.
  if (inject('thorough')) return;
  expect(runWithoutAdapter({ CI: '' }, args).stderr).toMatch(/LEFT OUT.*\n.*cpu\.test\.ts: 1 of \d+ tests/);
});

test('with CI=true that is a failure', () => {
  const { status, stdout, stderr } = runWithoutAdapter({ CI: 'true' });
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toContain('No WebGPU adapter, and with CI=true that is a failure');
});
