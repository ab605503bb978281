import * as fs from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import { isDraft, removeAbandonedDrafts, writeAtomically } from './node-drafts.js';
import { cannot, openFile, openIfPresent, statIfPresent } from './node-files.js';
import type { FileCache } from './platform.js';

/** The cache whose keys are paths below `root`. */
export function cacheIn(root: string): FileCache {
  return {
    open: (key) => openIfPresent(join(root, key)),

    async store(key, content, verify) {
      const path = join(root, key);
      await fs.mkdir(dirname(path), { recursive: true }).catch(cannot('write', path));
      await writeAtomically(path, content, verify);
      // Nothing more may ever be downloaded into the folder of an earlier upload, so all of the model's are swept.
      const drafts = (await filesBelow(join(root, key.split('/')[0])).catch(() => [])).filter(isDraft);
      for (const folder of new Set(drafts.map((draft) => dirname(draft)))) await removeAbandonedDrafts(folder);
      return openFile(path);
    },

    // A folder cannot be renamed onto one that has a file. Unlike a hard link, that works on every file system.
    async create(key, text) {
      const path = join(root, key);
      const [folder, failed] = [dirname(path), cannot('write', path)];
      await fs.mkdir(dirname(folder), { recursive: true }).catch(failed);
      const draft = `${folder}.${crypto.randomUUID()}`;
      try {
        await fs.mkdir(draft);
        await fs.writeFile(join(draft, basename(path)), text, { flush: true });
        await fs.rename(draft, folder);
      } catch (error) {
        await fs.rm(draft, { recursive: true, force: true }).catch(() => {});
        if (!(await statIfPresent(path))) failed(error as NodeJS.ErrnoException);
      }
    },

    async list(key) {
      const folder = join(root, key);
      const paths = await filesBelow(folder).catch(cannot('read', folder));
      return paths.filter((path) => !isDraft(path)).map((path) => relative(folder, path).replaceAll(sep, '/'));
    },

    async remove(key) {
      const folder = join(root, key);
      await fs.rm(folder, { recursive: true, force: true }).catch(cannot('remove', folder));
    },
  };
}

/** Node's own recursive listing fails as a whole if another process renames a folder meanwhile. */
async function filesBelow(folder: string): Promise<string[]> {
  const entries = await fs.readdir(folder, { withFileTypes: true }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return [];
    throw error;
  });
  const lists = entries.map((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesBelow(path) : path;
  });
  return (await Promise.all(lists)).flat();
}
