import { build } from 'esbuild';
import { expect, test } from 'vitest';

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
