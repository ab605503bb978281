import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** As a user's bundler would be set up: for the browser, and with nothing marked external. */
export function bundle(entry) {
  return build({
    entryPoints: [fileURLToPath(new URL(entry, import.meta.url))],
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    write: false,
    metafile: true,
  });
}
