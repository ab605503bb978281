import { build } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { platform } from '../dist/platform/web.js';

test('a bundle for browsers has no Node import', async () => {
  const { outputFiles, metafile } = await build({
    stdin: { contents: "export * from '@tensorloom/io';", resolveDir: import.meta.dirname },
    bundle: true,
    platform: 'browser',
    format: 'esm',
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs)).toContainEqual(expect.stringMatching(/platform\/web\.js$/));
  expect(outputFiles[0].text).not.toMatch(/["']node:|process\.env/);
});

test("no name leads out of a model's folder in Cache Storage", async () => {
  const asked = [];
  const match = async (url) => void asked.push(new URL(url).pathname);
  vi.stubGlobal('caches', { open: async () => ({ match }) });
  onTestFinished(() => vi.unstubAllGlobals());
  for (const file of ['%2e%2E/x', 'x#y', 'x?y']) await platform.openCache().open(`a--b/main/${file}`);
  expect(asked).toEqual(['/a--b/main/%252e%252E/x', '/a--b/main/x%23y', '/a--b/main/x%3Fy']);
});
