// Bundles for Node, of a project that pnpm has installed. There a bundle sees only the project's own dependencies.
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { root } from '../../scripts/programs.js';
import { pack } from '../../scripts/workspace.js';
import { createProject, manage, useScratch } from './project.js';
import { BUNDLERS, expectWholeTour, runTour, TOUR } from './tours.js';

const scratch = useScratch();
const project = join(scratch, 'project');
const entry = join(project, 'tour.js');

beforeAll(async () => {
  await pack(scratch);
  const tarballs = readdirSync(scratch).map((name) => join(scratch, name));
  createProject(project);
  await manage('pnpm', ['add', '--prefer-offline', ...tarballs], project);
  expect(existsSync(join(project, 'node_modules/webgpu'))).toBe(false);
  copyFileSync(TOUR, entry);
}, 600_000);

describe.each(Object.keys(BUNDLERS))('bundled by %s', (bundler) => {
  describe.each(['esm', 'cjs'])('as %s', (format) => {
    const folder = join(project, `${bundler}-${format}`);
    let bundle: string;
    beforeAll(async () => {
      bundle = await BUNDLERS[bundler](entry, format, folder);
    });

    test('WebGPU, workers, and all that is loaded on demand work', async () => expectWholeTour(await runTour(bundle)));

    test('moved out of its project, it says what to install, and WebGPU then works', async () => {
      const elsewhere = join(scratch, `${bundler}-${format}`);
      cpSync(folder, elsewhere, { recursive: true });
      const run = (...stops) => runTour(bundle.replace(folder, elsewhere), { stops });
      expect(await run('webgpu', 'webgpuSync', 'threads')).toEqual({
        webgpu: expect.stringContaining('npm install webgpu'),
        webgpuSync: expect.stringMatching(/backend-webgpu .*must be installed beside the bundle/),
        threads: [2, 256],
      });
      mkdirSync(join(elsewhere, 'node_modules'));
      symlinkSync(realpathSync(join(root, 'node_modules/webgpu')), join(elsewhere, 'node_modules/webgpu'), 'junction');
      expect(await run('webgpu')).toEqual({ webgpu: 8 });
    });
  });
});
