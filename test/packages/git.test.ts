// What a user gets from a git URL: pnpm clones the repository and has each package build itself.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { root, runQuietly } from '../../scripts/programs.js';
import { isOurs } from '../../scripts/workspace.js';
import { createProject, evaluate, example, expectAnswer, manage, packages, read, useScratch } from './project.js';

const scratch = useScratch();

/** A repository of the files as they are now, committed or not. */
async function commitWorkingTree() {
  const repository = join(scratch, 'tensorloom.git');
  const git = (...args) => runQuietly(`run git ${args.join(' ')}`, ['git', ...args]);
  await git('init', '--bare', repository);
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgSign=false'];
  const here = ['--git-dir', repository, '--work-tree', root, ...settings.flatMap((setting) => ['-c', setting])];
  await git(...here, 'add', '--all');
  await git(...here, 'commit', '--no-verify', '--message', 'Snapshot');
  return { url: `git+${pathToFileURL(repository)}`, commit: (await git(...here, 'rev-parse', 'HEAD')).trim() };
}

test.each(packages)('$name asks for our other packages as peers, by a range that a registry knows', (manifest) => {
  const ours = (group = {}) => Object.entries(group).filter(([name]) => isOurs(name));
  // pnpm would look for a dependency on the registry, even where the project has it from elsewhere.
  expect(ours(manifest.dependencies)).toEqual([]);
  expect(ours(manifest.peerDependencies)).toEqual(
    ours(manifest.devDependencies).map(([name]) => [name, `^${manifest.version}`]),
  );
});

test("pnpm installs from #path: URLs, and the README's example runs", async () => {
  const { url, commit } = await commitWorkingTree();
  const project = join(scratch, 'project');
  createProject(project);
  const wanted = packages.filter(({ name }) => example.includes(`'${name}'`));
  const pathOf = ({ folder }) => `path:/packages/${basename(folder)}`;
  const onlyBuiltDependencies = wanted.map((manifest) => `${manifest.name}@${url}#${commit}&${pathOf(manifest)}`);
  writeFileSync(join(project, 'pnpm-workspace.yaml'), JSON.stringify({ onlyBuiltDependencies }));

  await manage('pnpm', ['add', '--prefer-offline', ...wanted.map((manifest) => `${url}#${pathOf(manifest)}`)], project);
  await expectAnswer((await evaluate(example, project)).stdout);
  expect(read(project, 'node_modules/@tensorloom/nn/LICENSE')).toBe(read(root, 'LICENSE'));
}, 600_000);
