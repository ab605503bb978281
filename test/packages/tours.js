// Bundles and runs tour.js.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect } from 'vitest';
import webpack from 'webpack';
import { root } from '../../scripts/programs.js';

export const TOUR = join(import.meta.dirname, 'tour.js');

/** Gives what the stops of a tour gave: those that are named, or else all. */
export async function runTour(program, { runtime = process.execPath, stops = [] } = {}) {
  const args = [program, join(root, 'packages/models/test/fixtures'), ...stops];
  // pnpm's scripts set NODE_PATH, through which a program would find packages that it has not installed.
  const { stdout } = await promisify(execFile)(runtime, args, { env: { ...process.env, NODE_PATH: '' } });
  return JSON.parse(stdout);
}

let expected;

/** The tour must give what it gives here, on this Node and with no bundler. */
export async function expectWholeTour(results) {
  expected ??= runTour(TOUR);
  expect(await expected).toMatchObject({
    webgpu: 8,
    webgpuSync: 8,
    threads: [2, 256],
    range: 'identity',
    schema: 'weft',
    clients: '408',
  });
  expect(JSON.stringify(await expected)).not.toContain('FAILED');
  expect(results).toEqual(await expected);
}

/** Each is told only that its output is for Node, and in which format, and gives the path of the bundle. */
export const BUNDLERS = {
  async esbuild(entry, format, folder) {
    const outfile = join(folder, fileNameFor(format));
    const { warnings } = await build({ entryPoints: [entry], bundle: true, platform: 'node', format, outfile });
    expect(warnings).toEqual([]);
    return outfile;
  },

  async webpack(entry, format, folder) {
    const module = format === 'esm';
    const output = { path: folder, filename: fileNameFor(format), module };
    // Minifying takes most of a minute, and comes after all that decides what is in the bundle.
    const settings = { mode: 'production', optimization: { minimize: false }, experiments: { outputModule: module } };
    const stats = await promisify(webpack)({ entry, target: 'node', output, ...settings });
    const { errors, warnings } = stats.toJson('errors-warnings');
    // The audio decoders bring a stand-in for `Worker`, which we never start, and which imports by a computed name.
    expect([...errors, ...warnings.filter(({ moduleName }) => !moduleName?.includes('web-worker'))]).toEqual([]);
    return join(folder, output.filename);
  },
};

const fileNameFor = (format) => (format === 'esm' ? 'main.mjs' : 'main.cjs');
