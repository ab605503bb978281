// Runs `changeset version` on the workspace in the working directory.
// Changesets 2 takes a peer's minor release for a breaking one, so 0.1.0 would be followed by 1.0.0. Our packages are each
// other's peers and share one version, so it is not shown those ranges, and they are written afterwards.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runAttached } from './programs.js';
import { isOurs, readManifest, tool } from './workspace.js';

const packages = readdirSync('packages')
  .map((name) => join('packages', name))
  .map((folder) => ({ folder, peers: Object.entries(readManifest(folder).peerDependencies ?? {}) }))
  .filter(({ peers }) => peers.length > 0);

/** @param {(version: string) => string | undefined} rangeFor `undefined` leaves the peer out. */
function writeOurRanges(rangeFor) {
  for (const { folder, peers } of packages) {
    const manifest = readManifest(folder);
    const ranges = peers.map(([name, range]) => [name, isOurs(name) ? rangeFor(manifest.version) : range]);
    const text = JSON.stringify({ ...manifest, peerDependencies: Object.fromEntries(ranges) }, null, 2);
    writeFileSync(join(folder, 'package.json'), `${text}\n`);
  }
}

try {
  writeOurRanges(() => undefined);
  process.exitCode = await runAttached([...tool('@changesets/cli', 'changeset'), 'version'], { cwd: process.cwd() });
} finally {
  writeOurRanges((version) => `^${version}`);
}
