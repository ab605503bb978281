import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { expect, it } from 'vitest';

it("runs as one minified browser bundle, with none of Node's globals", async () => {
  const contents = `
    import { cpu } from '@tensorloom/backend-cpu';
    import { runConformance } from '@tensorloom/conformance';
    finish(runConformance(cpu(), { filter: ['pytorch/attention', 'chain/chain/uint8', 'check/take/'] }));`;
  const resolveDir = fileURLToPath(new URL('.', import.meta.url));
  const { outputFiles } = await build({ stdin: { contents, resolveDir }, bundle: true, minify: true, write: false });

  const report = await new Promise((finish) =>
    runInNewContext(outputFiles[0].text, { finish, MessageChannel, setTimeout, clearTimeout, performance }),
  );
  expect(report.results.filter(({ failure }) => failure)).toEqual([]);
  expect([...new Set(report.results.map(({ op }) => op))]).toEqual([
    'attention',
    'attentionWithWeights',
    'take',
    'chain',
  ]);
});
