import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

test('the published types accept right calls, and catch a wrong dtype or option', () => {
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
  const { status, stdout } = spawnSync(process.execPath, [tsc, '--project', join(import.meta.dirname, 'types')]);
  expect({ status, errors: stdout.toString() }).toEqual({ status: 0, errors: '' });
});
