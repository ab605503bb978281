// Builds the package in the given folder, or else in the working directory.
// `dist` gets a module for each source file, which is what lets a user's bundler drop the unused ones. Node pays about a
// millisecond for each file that it imports, so `dist/node` gets the same modules joined into a few.
import { readFileSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { build } from 'rolldown';
import { compactShaders } from './compact-shaders.js';
import { runAttached } from './programs.js';
import { readManifest, tool } from './workspace.js';

const folder = resolve(process.argv[2] ?? '.');
const dist = join(folder, 'dist');

/** Modules that are loaded by their path, and so must stay files of their own. */
const STARTED_BY_PATH = new Map([['@tensorloom/backend-webgpu', ['sync/worker.js', 'device/installed.js']]]);

/** Hands over tsc's source maps, so that those of the bundle lead to the TypeScript. */
const keepSourceMaps = {
  name: 'keep-source-maps',
  /** @param {string} path */
  load: (path) =>
    path.endsWith('.js') ? { code: readFileSync(path, 'utf8'), map: readFileSync(`${path}.map`, 'utf8') } : null,
};

/** V8 reads JSON several times as fast as the object literal that the bundler would make of it. */
const keepJson = {
  name: 'keep-json',
  /** @param {string} path */
  load(path) {
    if (!path.endsWith('.json')) return null;
    const compact = readFileSync(path, 'utf8').replace(/\r?\n\s*/g, '');
    return { code: `export default JSON.parse(${JSON.stringify(compact)});`, map: { mappings: '' }, moduleType: 'js' };
  },
};

/** The entries are joined in one go, so that they share one copy of each class. */
async function joinForNode() {
  const { name, exports } = readManifest(folder);
  const entries = Object.values(exports).flatMap(({ types }) => (types ? basename(types).replace('.d.ts', '.js') : []));
  await build({
    input: [...entries, ...(STARTED_BY_PATH.get(name) ?? [])].map((entry) => join(dist, entry)),
    cwd: folder,
    platform: 'node',
    external: (specifier, _importer, isResolved) => !isResolved && /^[@a-z][^\\]+$/.test(specifier),
    plugins: [keepSourceMaps, keepJson],
    output: {
      dir: join(dist, 'node'),
      chunkFileNames: 'shared-[hash].js',
      // A user's bundler reads the annotations, such as `webpackIgnore`.
      comments: { annotation: true, jsdoc: false, legal: false },
      minifyInternalExports: false,
      // `withRequire` must meet the `require` of the user's bundler, or none.
      polyfillRequire: false,
      sourcemap: true,
      sourcemapExcludeSources: true,
    },
  });
}

// Or the output of a source that has since been deleted would be published.
rmSync(dist, { recursive: true, force: true });
process.exitCode = await runAttached(tool('typescript', 'tsc'), { cwd: folder });
if (process.exitCode === 0) {
  if (readManifest(folder).name === '@tensorloom/backend-webgpu') compactShaders(dist);
  await joinForNode();
}
