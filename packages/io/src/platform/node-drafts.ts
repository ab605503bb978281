import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { hostname, uptime } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { consume } from '../byte-stream.js';
import { FileError } from '../errors.js';
import { cannot, followLinks, openFile, pathFrom, statIfPresent } from './node-files.js';
import { inCallOrder, type Publish } from './node-order.js';
import type { Content, Verify } from './platform.js';

// A draft's name holds a label for what it is to become, and its owner: a process id, or IDLE once it was set aside.
const DRAFT = /^\.(?:(?<label>[\da-f]{32})\.(?<owner>\d+|idle)\.)?[\da-f-]{36}\.partial$/;
const IDLE = 'idle';
const WORTH_KEEPING_BYTES = 2 ** 20;
const ABANDONED_AFTER_MS = 24 * 3_600_000;

/**
 * Writes a draft beside the file and renames it, so that a crash at any moment leaves the old file whole. Content with
 * an identity goes on from where an earlier try stopped. Of overlapping writes to one file, the last call that
 * succeeds wins.
 */
export function writeAtomically(path: string, content: Content, verify?: Verify): Promise<void> {
  return inCallOrder((publish) => writeDraft(path, content, verify, publish));
}

async function writeDraft(path: string, content: Content, verify: Verify | undefined, publish: Publish): Promise<void> {
  const failed = cannot('write', path);
  // The working folder may change while this waits.
  const place = pathFrom(process.cwd(), path);
  const old = await statIfPresent(place);
  if (old && !old.isFile()) throw new FileError(`Cannot write ${path}: it is not a regular file`);
  // The rename must replace the file that a link points to, not the link.
  const target = await followLinks(place).catch(failed);
  const draft = new Draft(target, content.identity?.());
  await draft.succeedOrphans();

  const file = await fs.open(draft.path, 'a', old?.mode).catch(failed);
  try {
    try {
      // The umask has narrowed the mode, which would lock a group out of its file. Not every file system has modes.
      if (old) await file.chmod(old.mode).catch(ignore);
      const { size } = await file.stat().catch(failed);
      for await (const chunk of content.chunksFrom(size)) await file.appendFile(chunk).catch(failed);
      await file.sync().catch(failed);
    } catch (error) {
      // After a failed write, as on a full disk, the room is worth more than the bytes.
      if (!(error instanceof FileError) && content.identity?.()) await draft.setAside(file).catch(ignore);
      throw error;
    } finally {
      await file.close().catch(failed);
    }
    if (verify) await consume(await openFile(draft.path), verify);
    await publish(draft.path, target).catch(failed);
  } catch (error) {
    await fs.rm(draft.path).catch(ignore);
    throw error;
  }
}

export function isDraft(path: string): boolean {
  return DRAFT.test(basename(path));
}

/** Removes the drafts that nobody has come back for. */
export async function removeAbandonedDrafts(folder: string): Promise<void> {
  for (const { path, modified } of await draftsIn(folder)) {
    if (Date.now() - modified > ABANDONED_AFTER_MS) await fs.rm(path).catch(ignore);
  }
}

class Draft {
  readonly path: string;
  readonly #folder: string;
  readonly #label: string;
  readonly #canResume: boolean;

  constructor(target: string, identity: string | undefined) {
    this.#folder = dirname(target);
    // A folder may be shared, and a process id means nothing on another host.
    const facts = JSON.stringify([hostname(), basename(target), identity]);
    this.#label = createHash('sha256').update(facts).digest('hex').slice(0, 32);
    this.#canResume = identity !== undefined;
    this.path = this.#pathFor(String(process.pid));
  }

  /** Takes over the longest usable draft that earlier tries at this file have left, and removes their others. */
  async succeedOrphans(): Promise<void> {
    const orphans = (await draftsIn(this.#folder))
      .filter(({ label, owner }) => label === this.#label && (owner === IDLE || !isRunning(Number(owner))))
      .sort((a, b) => b.size - a.size);
    // What a killed process wrote was never flushed, and may have holes if the power has failed since.
    const started = Date.now() - 1000 * uptime();
    const best = this.#canResume && orphans.find(({ owner, modified }) => owner === IDLE || modified > started);
    // Of two processes that want the same one, only one can rename it.
    for (const orphan of orphans) {
      await (orphan === best ? fs.rename(orphan.path, this.path) : fs.rm(orphan.path)).catch(ignore);
    }
  }

  async setAside(file: fs.FileHandle): Promise<void> {
    if ((await file.stat()).size < WORTH_KEEPING_BYTES) return;
    await file.sync();
    await fs.rename(this.path, this.#pathFor(IDLE));
  }

  #pathFor(owner: string): string {
    return join(this.#folder, `.${this.#label}.${owner}.${randomUUID()}.partial`);
  }
}

async function draftsIn(folder: string) {
  const drafts = [];
  for (const name of await fs.readdir(folder).catch(() => [])) {
    const path = join(folder, name);
    const fields = DRAFT.exec(name)?.groups;
    const stats = fields && (await fs.lstat(path).catch(ignore));
    if (!fields || !stats?.isFile()) continue;
    drafts.push({ path, label: fields.label, owner: fields.owner, size: stats.size, modified: stats.mtimeMs });
  }
  return drafts;
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 only asks.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Tidying up must not fail the work, or hide the reason that it failed. */
function ignore(): undefined {}
