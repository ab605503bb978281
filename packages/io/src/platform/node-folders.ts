import * as fs from 'node:fs/promises';
import { dirname, sep } from 'node:path';
import { FileError } from '../errors.js';
import { cannot, pathFrom } from './node-files.js';
import type { FolderFiles } from './platform.js';

/** The files are written here first. Only one writer can make it, so it also keeps a second one out. */
const DRAFTS = '.partial';

/** What a desktop leaves in a folder that its user has only looked at. */
const LITTER = /^(\.DS_Store|Thumbs\.db|desktop\.ini)$/;

/** Fills a folder that is new or empty. The files appear once all are written, in their order. A failure leaves none. */
export async function fillFolder(path: string, files: FolderFiles): Promise<void> {
  const failed = cannot('write', path);
  // The working folder may change while this waits.
  const folder = pathFrom(process.cwd(), path);
  const drafts = folder + sep + DRAFTS;
  const requireEmpty = async (...ours: string[]) => {
    const [other] = (await fs.readdir(folder).catch(failed)).filter(
      (name) => !LITTER.test(name) && !ours.includes(name),
    );
    if (other === undefined) return;
    throw new FileError(
      `Cannot write ${path}: it holds ${other}, and a save replaces nothing. Name a new or empty folder`,
    );
  };

  const isNew = (await fs.mkdir(folder, { recursive: true }).catch(failed)) !== undefined;
  await requireEmpty();
  await fs.mkdir(drafts).catch(failed);
  const moved: string[] = [];
  try {
    for (const [name, content] of files) {
      const draft = drafts + sep + name;
      await fs.mkdir(dirname(draft), { recursive: true }).catch(failed);
      await (typeof content === 'string'
        ? fs.writeFile(draft, content, { flush: true }).catch(failed)
        : content(draft));
    }
    await requireEmpty(DRAFTS);
    for (const entry of new Set([...files.keys()].map((name) => name.split('/')[0]))) {
      await fs.rename(drafts + sep + entry, folder + sep + entry).catch(failed);
      moved.push(folder + sep + entry);
    }
  } catch (error) {
    // Tidying up must not hide the reason.
    for (const ours of [drafts, ...moved]) await fs.rm(ours, { recursive: true }).catch(() => {});
    if (isNew) await fs.rmdir(folder).catch(() => {});
    throw error;
  }
  await fs.rm(drafts, { recursive: true }).catch(failed);
}
