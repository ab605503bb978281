// What a user gets from the registry: the packed tarballs, installed into an empty project.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { transformSync } from 'esbuild';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { root, runQuietly } from '../scripts/programs.js';
import { fetchPnpm, npm, tool } from '../scripts/workspace.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const packages = readdirSync(join(root, 'packages')).map((name) => {
  const folder = join(root, 'packages', name);
  return { folder, ...JSON.parse(read(folder, 'package.json')) };
});

let scratch = '';
const project = (...path) => join(scratch, 'project', ...path);
const tarball = (name) => join(scratch, `${name.split('/')[1]}.tgz`);
const node = (...args) => runQuietly(`run node ${args.join(' ')}`, [process.execPath, ...args], { cwd: project() });

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'tensorloom-packages-'));
  const pnpm = tool('pnpm', 'pnpm', await fetchPnpm());
  for (const { name, folder } of packages) {
    await runQuietly(`pack ${name}`, [...pnpm, 'pack', '--out', tarball(name)], { cwd: folder });
  }
  mkdirSync(project());
  writeFileSync(project('package.json'), JSON.stringify({ private: true, type: 'module' }));
  const tarballs = packages.map(({ name }) => tarball(name));
  const flags = ['--prefix', project(), '--prefer-offline', '--no-audit', '--no-fund'];
  await runQuietly('install the tarballs', [...npm(), 'install', ...flags, ...tarballs], { cwd: project() });
}, 300_000);

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describe.each(packages)('$name', ({ name }) => {
  test('is publint clean', async () => {
    const pack = { tarball: new Uint8Array(readFileSync(tarball(name))).buffer };
    const { messages, pkg } = await publint({ pack, level: 'suggestion' });
    expect(messages.map((message) => formatMessage(message, pkg, { color: false }))).toEqual([]);
  });

  test('carries the licence', () => {
    expect(read(project('node_modules', name, 'LICENSE'))).toBe(read(root, 'LICENSE'));
  });

  test('imports without a sound, and exports something', async () => {
    const script = `console.log(Object.keys(await import('${name}')).length > 0 ? 'exports' : 'empty')`;
    expect(await node('--input-type=module', '--eval', script)).toBe('exports\n');
  });
});

test("the README's first example runs and prints its answer", async () => {
  const [, language, source] = /^```(js|ts)\r?\n(.*?)^```/ms.exec(read(root, 'README.md')) ?? [];
  expect(source, 'a js or ts block in README.md').toContain('@tensorloom/');
  writeFileSync(project('example.js'), language === 'ts' ? transformSync(source, { loader: 'ts' }).code : source);

  const { stdout } = await promisify(execFile)(process.execPath, ['example.js'], { cwd: project() });
  expect(stdout).toMatch(/\d\.\d/);
  expect(stdout).not.toMatch(/NaN|undefined/);
});
