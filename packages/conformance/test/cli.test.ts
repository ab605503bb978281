import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

function cli(...args) {
  return new Promise((resolve) => {
    const command = [path('../bin/tensorloom-conformance.js'), ...args];
    execFile(process.execPath, command, { cwd: path('.') }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

it('runs the backend that a package is named after', async () => {
  const { code, stdout, stderr } = await cli('@tensorloom/backend-cpu', '--filter', 'unary/abs/*int');
  expect(stdout).toMatch(/^abs +· +✓ +✓ +✓ +· +· +· +·$/m);
  expect(stdout).toMatch(/^ok +cpu \(JavaScript reference\): 3 passed, 0 failed, 0 skipped/m);
  expect(stderr).toContain('cpu: 3/3, 0 failed');
  expect(code).toBe(0);
});

it('explains a failure, and prints a command that repeats it', async () => {
  const first = await cli('modules/several.js', '--filter', 'binary/minimum/int32', '--filter', 'eye', '--seed', '5');
  expect(first.code).toBe(1);
  const [failure, repeat] = /^FAIL upside down: binary.*\n(?:.+\n)+? +repeat +npx tensorloom-conformance (.*)/m.exec(
    first.stdout,
  );
  expect(failure).toMatch(/op +minimum\n/);
  expect(failure).toMatch(/inputs +int32 \[1024\]; int32 \[1024\]\n/);
  expect(failure).toMatch(/worst +\[\d+\] is 2147483647, but should be -2147483648, where the inputs hold/);

  const again = await cli(...repeat.match(/'.*?'|\S+/g).map((word) => word.replaceAll("'", '')));
  expect(again.stdout).toContain(failure);
  expect(again.stdout).toContain('0 passed, 1 failed');
  expect(again.stdout).not.toContain('ok ');
});

it('prints JSON alone, in which NaN survives', async () => {
  const { code, stdout, stderr } = await cli(
    'modules/several.js#blind',
    '--json',
    '--quiet',
    '--filter',
    'unary/isNan/float32/values',
  );
  const [report] = JSON.parse(stdout);
  expect(report).toMatchObject({ backend: 'blind', failed: 1, seed: 0 });
  expect(JSON.stringify(report.results[0].failure.worst)).not.toContain('null');
  expect([code, stderr]).toEqual([1, '']);
});

it('fails when one backend cannot start, and still runs the others', async () => {
  const { code, stdout } = await cli('modules/several.js#absent', '@tensorloom/backend-cpu#cpu', '--filter', 'eye');
  expect(stdout).toMatch(/FAIL absent: cannot start: no driver\nok +cpu/);
  expect(code).toBe(1);
});

it('gives up on a backend that never answers, and exits though its timer still runs', async () => {
  const { code, stdout } = await cli('modules/stuck.js', '--filter', 'create/eye', '--timeout', '0.5');
  expect(stdout).toMatch(/^FAIL stuck: create\/eye.*\n.*\n +problem +the backend did not answer within 0.5 s/m);
  expect(stdout).toContain('0 passed, 1 failed');
  expect(code).toBe(1);
});

it("takes a case's name for that case alone, though others begin with it", async () => {
  const name = 'pytorch/gelu/float32/values';
  expect((await cli('--list', '--filter', `${name}*`)).stdout.trim().split('\n').length).toBeGreaterThan(1);
  expect((await cli('--list', '--filter', name)).stdout).toBe(`${name}\n`);
});

it('lists cases', async () => {
  expect((await cli('--list', '--filter', 'large/mat*grid')).stdout).toBe('large/matmul/float32/grid\n');
});

it.each([
  [[], 'Name a module'],
  [['@tensorloom/backend-cpu', '--filter', 'nothing-at-all'], 'No case matches'],
  [['@tensorloom/backend-cpu', '--seed', 'x'], '--seed takes an integer'],
  [['@tensorloom/backend-cpu', '--timeout', 'x'], '--timeout takes seconds'],
  [['@tensorloom/backend-cpu', '--fitler'], '--fitler'],
  [['@tensorloom/backend-cpu', '--backend', 'gpu'], "No backend is named 'gpu'. There are: cpu."],
  [['./missing.js'], "Cannot load './missing.js'"],
  [['./wrap.js'], 'It exports: confusing, rewriting, wrapped.'],
])('refuses %j in one line', async (args, message) => {
  const { code, stdout, stderr } = await cli(...args);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(message);
  expect([code, stdout]).toEqual([2, '']);
});
