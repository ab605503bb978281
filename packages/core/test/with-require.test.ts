import { execFileSync } from 'node:child_process';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test("withRequire serves overlapping loads in esbuild's ES module, and leaves no global behind", async () => {
  const contents = `
    import { withRequire } from '@tensorloom/core/toolkit';
    const quick = withRequire(async () => require('node:path').posix.sep);
    const slow = withRequire(() => quick.then(() => require('node:path').win32.sep));
    console.log(await quick, await slow, 'require' in globalThis);`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { outputFiles } = await build({ stdin, bundle: true, platform: 'node', format: 'esm', write: false });
  const printed = execFileSync(process.execPath, ['--input-type=module'], { input: outputFiles[0].text });
  expect(String(printed)).toBe('/ \\ false\n');
});
