import * as fs from 'node:fs/promises';

/** Puts a finished draft in its target's place, or removes it if a later write has got there first. */
export type Publish = (draft: string, target: string) => Promise<void>;

let calls = 0;
let running = 0;
/** The number of the call that each file is from, by real path, for as long as an earlier call may still be running. */
const authors = new Map<string, number>();
/** Renames go one at a time, so that none falls between another's look at `authors` and its own. */
let renames: Promise<unknown> = Promise.resolve();

/**
 * Runs a write, which takes its place in the order at this call. Drafts are written side by side, so a write that is slow
 * or fails holds up no other.
 */
export async function inCallOrder(write: (publish: Publish) => Promise<void>): Promise<void> {
  const call = ++calls;
  const publish: Publish = async (draft, target) => {
    // Where a file system ignores case, only a file that exists shows its true spelling.
    const realPath = () => fs.realpath(target).catch(() => target);
    if ((authors.get(await realPath()) ?? 0) > call) return fs.rm(draft);
    await fs.rename(draft, target);
    authors.set(await realPath(), call);
  };
  running++;
  try {
    await write((draft, target) => {
      const published = renames.then(() => publish(draft, target));
      renames = published.catch(() => {});
      return published;
    });
  } finally {
    if (--running === 0) authors.clear();
  }
}
