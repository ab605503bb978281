import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test("a page that imports pipeline fetches no family's code, and no task's, until it needs it", async () => {
  const { metafile } = await build({
    stdin: { contents: "export { pipeline } from './index.js';", resolveDir: join(import.meta.dirname, '../dist') },
    ...{
      bundle: true,
      splitting: true,
      format: 'esm',
      packages: 'external',
      outdir: 'out',
      write: false,
      metafile: true,
    },
  });
  const chunks = new Set([Object.keys(metafile.outputs).find((path) => path.endsWith('stdin.js'))]);
  for (const chunk of chunks) {
    for (const { path, kind, external } of metafile.outputs[chunk].imports) {
      if (kind === 'import-statement' && !external) chunks.add(path);
    }
  }
  const atOnce = [...chunks].flatMap((chunk) => Object.keys(metafile.outputs[chunk].inputs));
  const isForLater = (path) => /families\/(?!architectures|encoders\/families)|pipeline\/.*(ion|ing)\.js/.test(path);
  expect(atOnce).toContainEqual(expect.stringMatching(/pipeline\/pipeline\.js/));
  expect(atOnce.filter(isForLater)).toEqual([]);
  expect(Object.keys(metafile.inputs).filter(isForLater).length).toBeGreaterThan(20);
});
