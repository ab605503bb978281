import { cpSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { root, runQuietly } from '../../scripts/programs.js';
import { isOurs } from '../../scripts/workspace.js';
import { packages, read, useScratch } from './project.js';

const scratch = useScratch();

test('a minor change raises every package by one minor version, with the ranges between them', async () => {
  const manifests = packages.map(({ folder }) => relative(root, join(folder, 'package.json')));
  for (const file of ['package.json', 'pnpm-workspace.yaml', '.changeset/config.json', ...manifests])
    cpSync(join(root, file), join(scratch, file));
  writeFileSync(join(scratch, '.changeset/op.md'), "---\n'@tensorloom/core': minor\n---\n\nAdd an op.\n");
  await runQuietly('raise the versions', [process.execPath, join(root, 'scripts/raise-versions.js')], { cwd: scratch });

  const [{ version }] = packages;
  const [major, minor] = version.split('.').map(Number);
  const raise = (line: string) =>
    line.includes('"version"') || isOurs(line.split('"')[1] ?? '')
      ? line.replace(version, `${major}.${minor + 1}.0`)
      : line;
  for (const file of manifests) expect(read(scratch, file)).toBe(read(root, file).split('\n').map(raise).join('\n'));
  expect(read(scratch, 'packages/core/CHANGELOG.md')).toContain('Add an op.');
});
