// Which tests `npm test` runs, and how it behaves without an adapter. With one, this very run is the test.
import { execFileSync, spawnSync } from 'node:child_process';
import { expect, inject, test } from 'vitest';
import { root } from '../scripts/programs.js';
import { parseTestArguments, usualMode } from '../scripts/tests.js';
import { tool } from '../scripts/workspace.js';

const PLAIN = 'apps/examples/test/progress-bar.test.ts';
const GPU = 'apps/examples/test/cli.gpu.test.ts';

// Not through `npm test`, whose build would rewrite files that other tests are reading.
function runWithoutAdapter(env, args = [PLAIN, GPU]) {
  const script = `import { runTests } from './scripts/tests.js';
    process.exitCode = await runTests(${JSON.stringify(parseTestArguments(['--driver=none', ...args]))});`;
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

test('--slow and --thorough become modes of vitest', () => {
  expect(parseTestArguments(['--slow', 'a'])).toMatchObject({ mode: 'slow', vitestArgs: ['a'] });
  expect(parseTestArguments(['--thorough', 'a', '--slow'])).toMatchObject({ mode: 'thorough', vitestArgs: ['a'] });
});

test('a run keeps to the fast tier, unless it has a GPU or is given a path', async () => {
  expect(await usualMode([], { software: true })).toBe('fast');
  expect(await usualMode(['-t', 'a name'])).toBe('fast');
  expect(await usualMode(['-t', 'a name', 'playground'], { software: true })).toBe('both');
  expect(await usualMode([], { software: false })).toBe('both');
});

test('each test file is in exactly one tier', () => {
  const [node, vitest] = tool('vitest');
  const [fast, slow, both] = ['fast', 'slow', 'both'].map((mode) => {
    const listing = execFileSync(node, [vitest, 'list', '--filesOnly', `--mode=${mode}`], {
      cwd: root,
      encoding: 'utf8',
    });
    return listing.split(/\r?\n/).filter((line) => line.endsWith('.test.ts'));
  });
  expect([...fast, ...slow].sort()).toEqual(both.sort());
  expect(fast).toContain(GPU);
  expect(fast.filter((file) => /\.slow\.|^test\/(browser|packages)\/|published/.test(file))).toEqual([]);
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
  const thorough = runWithoutAdapter({ CI: '' }, ['--thorough', ...args]);
  expect(thorough.stdout).toMatch(/Tests +1 passed/);
  expect(thorough.stderr).not.toContain('LEFT OUT');
  // On a GPU every run is thorough.
  if (inject('thorough')) return;
  const usual = runWithoutAdapter({ CI: '' }, args);
  expect(usual.stdout).toMatch(/Tests +\d+ skipped/);
  expect(usual.stderr).toMatch(/LEFT OUT.*\n.*cpu\.test\.ts: \d+ of \d+ tests/);
});

test('with CI=true that is a failure', () => {
  const { status, stdout, stderr } = runWithoutAdapter({ CI: 'true' });
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toContain('No WebGPU adapter, and with CI=true that is a failure');
});
