import * as fs from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { FileError } from '../errors.js';
import { removeAbandonedDrafts, writeAtomically } from './node-drafts.js';
import { cannot, openFile, statIfPresent } from './node-files.js';
import type { FileCache, Platform } from './platform.js';

export const platform: Platform = {
  async openFile(path) {
    const stats = await statIfPresent(pathOf(path));
    return stats && openFile(pathOf(path));
  },

  writeFile: (path, chunks) => writeAtomically(pathOf(path), { chunksFrom: () => chunks }),

  async findFolder(path) {
    const stats = await statIfPresent(pathOf(path));
    return stats?.isDirectory() ? pathToFileURL(pathOf(path) + sep) : undefined;
  },

  openCache(folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tensorloom')): FileCache {
    return {
      open: (key) => platform.openFile(join(folder, key)),
      async store(key, content, verify) {
        const path = join(folder, key);
        await fs.mkdir(dirname(path), { recursive: true }).catch(cannot('write', path));
        await writeAtomically(path, content, verify);
        await removeAbandonedDrafts(dirname(path));
        return openFile(path);
      },
    };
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
