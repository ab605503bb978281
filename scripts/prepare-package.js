// Each package's `prepare`. pnpm runs it before it packs one, and after any install in the workspace.
// For a git URL it clones the repository, installs from the package's folder, and keeps that folder alone.
import { copyFileSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { root, runAttached } from './programs.js';
import { isOurs, readManifest } from './workspace.js';

const folder = realpathSync('.');

/** The names of the folders to build, in order. An install that began elsewhere has no use for this package's build. */
function foldersToBuild() {
  if (process.env.npm_command !== 'install') return [basename(folder)];
  if (realpathSync(process.env.INIT_CWD ?? root) !== folder) return [];
  return [...new Set(afterPeers(basename(folder)))];
}

/**
 * A package's folder, after those of all that it builds on.
 * @param {string} name
 * @returns {string[]}
 */
function afterPeers(name) {
  const peers = Object.keys(readManifest(join(root, 'packages', name)).peerDependencies ?? {}).filter(isOurs);
  return [...peers.flatMap((peer) => afterPeers(basename(peer))), name];
}

for (const name of foldersToBuild()) {
  const target = join(root, 'packages', name);
  const code = await runAttached([process.execPath, join(root, 'scripts/build-package.js'), target]);
  if (code !== 0) process.exit(code);
  copyFileSync(join(root, 'LICENSE'), join(target, 'LICENSE'));
}
