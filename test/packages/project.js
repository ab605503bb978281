// A user's project, outside the repository, and the README's example to run in it.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect } from 'vitest';
import { root, runQuietly } from '../../scripts/programs.js';
import { fetchPnpm, npm, readManifest, tool } from '../../scripts/workspace.js';
import { blocksOf } from '../manual/pages.js';

export const read = (...path) => readFileSync(join(...path), 'utf8');

/** Each package's manifest, with its folder. */
export const packages = readdirSync(join(root, 'packages')).map((name) => {
  const folder = join(root, 'packages', name);
  return { folder, ...readManifest(folder) };
});

/** The README's first program that starts WebGPU by itself and downloads nothing. It prints one number. */
export const { source: example } = blocksOf('README.md').programs.find(
  ({ source, downloads }) => !downloads && source.includes('registerBackend(webgpu())'),
);

const pnpmFolder = await fetchPnpm();
const managers = { npm: npm(), pnpm: tool('pnpm', 'pnpm', pnpmFolder) };

/** Runs `npm` or `pnpm`. To build a package from git, pnpm calls itself by name. */
export function manage(manager, args, cwd) {
  const env = { PATH: join(pnpmFolder, 'node_modules/.bin') + delimiter + process.env.PATH };
  return runQuietly(`run ${manager} ${args.join(' ')}`, [...managers[manager], ...args], { cwd, env });
}

/** A folder that goes when the file's tests end. */
export function useScratch() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tensorloom-packages-')));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  return scratch;
}

export function createProject(folder) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
}

/** Gives what a module prints. */
export async function evaluate(source, cwd, { flags = [], env } = {}) {
  const args = [...flags, '--input-type=module', '--eval', source];
  return promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
}

let expected;

/** The example must print what it prints here, in the repository, whose packages the other tests check. */
export async function expectAnswer(printed) {
  expected ??= evaluate(example, root).then(({ stdout }) => Number(stdout));
  expect(await expected).toBeGreaterThan(0);
  expect(Number(printed)).toBeCloseTo(await expected, 5);
}
