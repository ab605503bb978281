// The built packages on the runtimes besides this Node.
import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { root } from '../../scripts/programs.js';
import { runtimeToTest } from '../../scripts/runtimes.js';
import { example, expectAnswer, useScratch } from './project.js';
import { expectWholeTour, runTour, TOUR } from './tours.js';

const scratch = useScratch();
symlinkSync(join(root, 'node_modules'), join(scratch, 'node_modules'), 'junction');

// Where the only adapter is a software one, `init()` prefers Wasm. So the example runs again without the other backends.
const ON_WEBGPU = `${example.replace(/^registerBackend\((?!webgpu).*/gm, '')}
  console.log((await import('@tensorloom/core')).defaultDevice().kind);`;
writeFileSync(join(scratch, 'example.mjs'), example);
writeFileSync(join(scratch, 'on-webgpu.mjs'), ON_WEBGPU);

for (const name of ['bun', 'node-22', 'node-24']) {
  const runtime = await runtimeToTest(name);
  const run = async (file) => (await promisify(execFile)(runtime, [file], { cwd: scratch })).stdout;

  describe.skipIf(!runtime)(`on ${name}`, () => {
    test("the README's example runs", async () => expectAnswer(await run('example.mjs')));

    test("the README's example runs on WebGPU", async () => {
      const [answer, kind] = (await run('on-webgpu.mjs')).split('\n');
      await expectAnswer(answer);
      expect(kind).toBe('webgpu');
    });

    test('workers, files, downloads, models and the server work', async () =>
      expectWholeTour(await runTour(TOUR, { runtime })));
  });
}
