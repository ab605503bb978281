import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { FileError } from '../errors.js';
import { cacheIn } from './node-cache.js';
import { writeAtomically } from './node-drafts.js';
import { openIfPresent, statIfPresent } from './node-files.js';
import { fillFolder } from './node-folders.js';
import type { Platform } from './platform.js';

// These are the Fetch standard's.
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;

export const platform: Platform = {
  openFile: async (path) => openIfPresent(pathOf(path)),

  writeFile: (path, chunks) => writeAtomically(pathOf(path), { chunksFrom: () => chunks }),

  writeFolder: (path, files) => fillFolder(pathOf(path), files),

  async findFolder(path) {
    const stats = await statIfPresent(pathOf(path));
    return stats?.isDirectory() ? pathToFileURL(pathOf(path) + sep) : undefined;
  },

  openCache: (folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tensorloom')) => cacheIn(folder),

  async fetch(first, { method, headers: given, signal }) {
    const [headers, redirects] = [new Headers(given), [] as Headers[]];
    for (let url = first; redirects.length <= MOST_REDIRECTS; ) {
      const response = await fetch(url, { method, headers, signal, redirect: 'manual' });
      const location = response.headers.get('location');
      if (!REDIRECTS.includes(response.status) || location === null) return { response, redirects };
      await response.body?.cancel();
      redirects.push(response.headers);
      url = new URL(location, url);
      if (!/^https?:$/.test(url.protocol)) throw new Error(`it redirects to a ${url.protocol} URL`);
      if (url.origin !== first.origin) headers.delete('authorization');
    }
    throw new Error('it redirects without end');
  },

  async hash(algorithm, prefix, chunks) {
    const hash = createHash(algorithm).update(prefix);
    for await (const chunk of chunks) hash.update(chunk);
    return hash.digest('hex');
  },

  hubSettings: () => ({ endpoint: process.env.HF_ENDPOINT || undefined, token: process.env.HF_TOKEN }),
};

function pathOf(path: string | URL): string {
  if (typeof path === 'string') return path;
  try {
    return fileURLToPath(path);
  } catch (cause) {
    throw new FileError(`${path} names no file here: ${(cause as Error).message}`, { cause });
  }
}
