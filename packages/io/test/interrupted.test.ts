import { once } from 'node:events';
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tensor } from '@tensorloom/core';
import { openRepository, saveNpy, saveSafetensors } from '@tensorloom/io';
import { beforeEach, describe, expect, test } from 'vitest';
import { fileOf, freshDevice, scratchFolder, serve, startProgram } from './files.js';
import { folderOf } from './hub.js';

beforeEach(freshDevice);

async function kill(child) {
  child.kill('SIGKILL');
  await once(child, 'exit');
}

test.each([
  ['w.safetensors', (path) => saveSafetensors({ x: tensor(1) }, path)],
  ['w.npy', (path) => saveNpy(tensor(1), path)],
])('a process killed while saving %s leaves the old file, and the next save removes its draft', async (name, save) => {
  const folder = scratchFolder();
  const path = join(folder, name);
  writeFileSync(path, 'old');
  const child = startProgram('save-and-hang.js', path);
  await once(child.stdout, 'data');
  expect(readFileSync(path, 'utf8')).toBe('old');

  // The draft of a process that still runs is left alone.
  await save(path);
  const whole = readFileSync(path);
  await kill(child);
  expect(readFileSync(path)).toEqual(whole);
  expect(readdirSync(folder)).toHaveLength(2);
  await save(path);
  expect(readdirSync(folder)).toEqual([name]);
});

describe('a download that was given up', () => {
  const versionOf = (number) => {
    const values = new Int32Array(600_000).map((_, i) => i * number);
    return {
      etag: `"${number}"`,
      data: Buffer.from(values.buffer),
      file: fileOf(['w', 'I32', [values.length], values]),
    };
  };
  const [first, second] = [versionOf(1), versionOf(2)];
  const SENT = 1_500_000;

  /** A hub whose first answer stalls partway. After that it serves what `later` gives. */
  async function hub(later = () => first) {
    const { url, requests } = await serve((request, response, n) => {
      const { etag, file, status, ranges = true } = n === 0 ? first : later(request);
      if (status) return response.writeHead(status).end();
      const start = Number((ranges && request.headers.range?.match(/\d+/)) || 0);
      const range = start ? { 'content-range': `bytes ${start}-${file.length - 1}/${file.length}` } : {};
      response.writeHead(start ? 206 : 200, { etag, 'content-length': file.length - start, ...range });
      return n === 0 ? response.write(file.subarray(0, SENT)) : response.end(file.subarray(start));
    });
    const cacheDir = scratchFolder();
    const folder = join(folderOf(cacheDir, url), 'main');
    const load = async (options) => {
      const repository = await openRepository('owner/model', { endpoint: url, token: '', cacheDir, ...options });
      return (await repository.loadSafetensors('w.safetensors')).tensors.get('w').bytes();
    };
    return {
      load,
      folder,
      ranges: () => requests.flatMap(({ headers }) => headers.range ?? []),
      async abortHalfway() {
        const controller = new AbortController();
        const onProgress = ({ loaded }) => loaded === SENT && controller.abort();
        await expect(load({ signal: controller.signal, onProgress })).rejects.toMatchObject({ name: 'AbortError' });
        expect(readdirSync(folder)).toEqual([expect.stringMatching(/\.partial$/)]);
      },
      async killHalfway() {
        const child = startProgram('download.js', url, cacheDir);
        await once(child.stdout, 'data');
        await kill(child);
      },
    };
  }

  test.each([true, false])('goes on after an abort (server knows ranges: %s)', async (knows) => {
    const { abortHalfway, load, ranges, folder } = await hub(() => ({ ...first, ranges: knows }));
    await abortHalfway();
    const events = [];
    expect(first.data.equals(await load({ onProgress: ({ loaded }) => events.push(loaded) }))).toBe(true);
    expect([ranges(), events[0], events.at(-1)]).toEqual([[`bytes=${SENT}-`], SENT, first.file.length]);
    expect(readdirSync(folder)).toEqual(['w.safetensors']);
  });

  test.each([false, true])('goes on after a kill, unless the host has restarted since (%s)', async (restarted) => {
    const { killHalfway, load, ranges, folder } = await hub();
    await killHalfway();
    if (restarted) utimesSync(join(folder, readdirSync(folder)[0]), 0, 0);
    expect(first.data.equals(await load())).toBe(true);
    expect(ranges()).toHaveLength(restarted ? 0 : 1);
    expect(readdirSync(folder)).toEqual(['w.safetensors']);
  });

  test('starts anew if the file has changed', async () => {
    const { abortHalfway, load, ranges } = await hub(() => second);
    await abortHalfway();
    expect(second.data.equals(await load())).toBe(true);
    expect(ranges()).toEqual([]);
  });

  test.each([
    [503, [`bytes=${SENT}-`, `bytes=${SENT}-`]],
    [416, [`bytes=${SENT}-`]],
  ])('after status %i for the rest, the next try succeeds', async (status, asked) => {
    let refusals = 1;
    const { abortHalfway, load, ranges } = await hub(({ headers }) =>
      headers.range && refusals-- ? { status } : first,
    );
    await abortHalfway();
    await expect(load({ retries: 0 })).rejects.toMatchObject({ status });
    expect(first.data.equals(await load())).toBe(true);
    expect(ranges()).toEqual(asked);
  });

  test('is taken up by one of two downloads at once', async () => {
    const { abortHalfway, load, ranges, folder } = await hub();
    await abortHalfway();
    for (const bytes of await Promise.all([load(), load()])) expect(first.data.equals(bytes)).toBe(true);
    expect([ranges().length, readdirSync(folder)]).toEqual([1, ['w.safetensors']]);
  });
});
