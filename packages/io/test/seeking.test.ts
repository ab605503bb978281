import { openAsBlob, truncateSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defaultDevice } from '@tensorloom/core';
import { loadSafetensors, openRepository } from '@tensorloom/io';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { fileOf, freshDevice, scratchFolder, serve } from './files.js';

beforeEach(freshDevice);

const [SMALL, LARGE] = [40_000, 2 ** 21];
const LENGTHS = { a: LARGE, b: SMALL, c: LARGE, d: SMALL, e: 10, f: SMALL, g: LARGE };
const PATTERN = Uint8Array.from({ length: 251 }, (_, i) => i);
const valuesOf = (name, version) => {
  const block = PATTERN.map((value) => value + name.charCodeAt(0) + version);
  return new Uint8Array(Buffer.alloc(LENGTHS[name], block));
};
const versionOf = (number) =>
  fileOf(...Object.keys(LENGTHS).map((name) => [name, 'U8', [LENGTHS[name]], valuesOf(name, number)]));
const [FILE, CHANGED] = [versionOf(0), versionOf(1)];

async function expectOnly(names, load) {
  const { tensors } = await load({ filter: (name) => names.includes(name) });
  expect([...tensors.keys()].join('')).toBe(names);
  for (const [name, tensor] of tensors) expect(Buffer.compare(await tensor.bytes(), valuesOf(name, 0)), name).toBe(0);
}

/** Serves `fileAt(number of the request)` by ranges, as far as `traits` allow, and counts the bytes of its answers. */
async function serveRanges(traits = {}, fileAt = () => FILE) {
  const { tag = true, honours = () => true, most = Infinity, total = true, breaks = () => false } = traits;
  const counter = { sent: 0 };
  const server = await serve(({ headers }, response, number) => {
    const file = fileAt(number);
    const [, from, to] = (honours(number) && /^bytes=(\d+)-(\d*)$/.exec(headers.range)) || [];
    if (from >= file.length) return response.writeHead(416).end();
    const start = Number(from ?? 0);
    const body = from ? file.subarray(start, Math.min(start + most, to ? Number(to) + 1 : Infinity)) : file;
    if (tag) response.setHeader('etag', file === CHANGED ? '"2"' : '"1"');
    if (from)
      response.setHeader('content-range', `bytes ${start}-${start + body.length - 1}/${total ? file.length : '*'}`);
    response.writeHead(from ? 206 : 200, { 'content-length': body.length });
    counter.sent += body.length;
    if (breaks(number)) response.write(body.subarray(0, body.length / 2), () => response.destroy());
    else response.end(body);
  });
  return Object.assign(counter, server, { load: (options) => loadSafetensors(server.url, options) });
}

describe('in a file', () => {
  const written = () => {
    const path = join(scratchFolder(), 'w.safetensors');
    writeFileSync(path, FILE);
    return path;
  };

  test('what the filter leaves out is not read', async () => {
    const path = written();
    const handle = await open(path);
    const read = vi.spyOn(Object.getPrototypeOf(handle), 'read');
    onTestFinished(() => read.mockRestore());
    await handle.close();
    await expectOnly('bf', (options) => loadSafetensors(path, options));
    // The header comes in a chunk of a mebibyte.
    expect(read.mock.settledResults.map(({ value }) => value.bytesRead)).toEqual([2 ** 20, SMALL, SMALL]);
  });

  test('nor is it in a Blob', async () => {
    const blob = await openAsBlob(written());
    const slice = vi.spyOn(blob, 'slice');
    await expectOnly('bf', (options) => loadSafetensors(blob, options));
    expect(slice.mock.calls.map(([start, end]) => end - start)).toEqual([SMALL, SMALL]);
  });

  test('a file that is cut short meanwhile is an error, and leaks nothing', async () => {
    const path = written();
    const onProgress = () => truncateSync(path, FILE.length - 100);
    await expect(loadSafetensors(path, { onProgress })).rejects.toThrow(`truncated (it has ${FILE.length - 100} bytes`);
    expect(defaultDevice().stats().liveBytes).toBe(0);
  });
});

describe('over HTTP', () => {
  test('each run of wanted tensors is one range, and a small gap is read through', async () => {
    const server = await serveRanges();
    await expectOnly('bdf', server.load);
    expect([server.requests.length, server.sent]).toEqual([3, 2 ** 16 + 3 * SMALL + 10]);
  });

  test('without a filter there is one plain request', async () => {
    const server = await serveRanges();
    expect((await loadSafetensors(server.url)).tensors.size).toBe(7);
    expect(server.requests.map(({ headers }) => headers.range)).toEqual([undefined]);
  });

  test.each([
    ['gives no version', { tag: false }],
    ['hides the size', { total: false }],
    ['gives neither', { tag: false, total: false }],
    ['sends little at a time', { most: 30_000 }],
    ['breaks off', { breaks: (number) => number === 1 }],
  ])('a server that %s still sends little', async (_, traits) => {
    for (const names of ['', 'bdf']) {
      const server = await serveRanges(traits);
      await expectOnly(names, server.load);
      expect(server.sent).toBeLessThan(2 ** 18);
    }
    await expectOnly('ag', (await serveRanges({ ...traits, most: 20 * (traits.most ?? Infinity) })).load);
  });

  test.each([0, 1, 2])('a server that ignores ranges from request %i on is not asked again', async (first) => {
    const server = await serveRanges({ honours: (number) => number < first });
    await expectOnly('bdf', server.load);
    expect(server.requests.length).toBe(first + 1);
  });

  test('a server that compresses its ranges is asked for the whole file', async () => {
    const { url, requests } = await serve(({ headers }, response) => {
      const body = gzipSync(FILE).subarray(0, headers.range ? 100 : undefined);
      response.writeHead(headers.range ? 206 : 200, { 'content-encoding': 'gzip' }).end(body);
    });
    await expectOnly('bdf', (options) => loadSafetensors(url, options));
    expect(requests.length).toBe(2);
  });

  test('a long header comes in further ranges', async () => {
    const name = 'n'.repeat(300_000);
    const file = fileOf([name, 'U8', [4 * LARGE], new Uint8Array(4 * LARGE)], ['b', 'U8', [SMALL], valuesOf('b', 0)]);
    const server = await serveRanges({}, () => file);
    await expectOnly('b', server.load);
    expect(server.sent).toBeLessThan(LARGE);
  });

  const changes = [true, false].flatMap((tag) => [1, 2].map((from) => ({ tag, from })));
  test.each(changes)('a file that changes between requests is an error (%o)', async ({ tag, from }) => {
    // Without a version, the request after each range fetches the bytes to compare.
    const server = await serveRanges({ tag }, (number) => (number >= (tag ? from : 2 * from - 1) ? CHANGED : FILE));
    await expect(expectOnly('bdf', server.load)).rejects.toMatchObject({
      name: 'DownloadError',
      message: expect.stringContaining('changed while'),
    });
    expect(defaultDevice().stats().liveBytes).toBe(0);
  });

  test('so is one that shrinks', async () => {
    const server = await serveRanges({}, (number) => (number > 0 ? FILE.subarray(0, 99) : FILE));
    await expect(expectOnly('f', server.load)).rejects.toThrow('changed while');
  });

  test.each([true, false])('a wrong size shows though the end is left out (size told: %s)', async (total) => {
    const damaged = [
      [FILE.subarray(0, -1), 'it is truncated'],
      [FILE.subarray(0, LARGE + 1000), 'it is truncated'],
      [FILE.subarray(0, 20), 'it is truncated'],
      [Buffer.concat([FILE, Buffer.of(0)]), 'it goes on past its last tensor'],
      [Buffer.of(), 'it is empty'],
    ];
    for (const [file, message] of damaged) {
      await expect(expectOnly('b', (await serveRanges({ total }, () => file)).load)).rejects.toThrow(message);
    }
    expect(defaultDevice().stats().liveBytes).toBe(0);
  });

  test('a folder on a server seeks too', async () => {
    const server = await serveRanges();
    const repository = await openRepository(`${server.url}/model`);
    await expectOnly('b', (options) => repository.loadSafetensors('w.safetensors', options));
    expect(server.sent).toBe(2 ** 16 + SMALL);
  });
});

describe('from the hub', () => {
  const openHub = (hub, cacheDir) => openRepository('owner/model', { endpoint: hub.url, token: '', cacheDir });

  test('a filtered load leaves a whole file in the cache', async () => {
    const [hub, cacheDir] = [await serveRanges(), scratchFolder()];
    const load = async (options) => (await openHub(hub, cacheDir)).loadSafetensors('w.safetensors', options);
    await expectOnly('b', load);
    hub.goOffline();
    await expectOnly('abcdefg', load);
  });

  test('a shard with no wanted tensor is not downloaded', async () => {
    const shard = (name) => fileOf([name, 'U8', [1], Uint8Array.of(1)]);
    const index = JSON.stringify({ weight_map: { a: 'one', b: 'two' } });
    const files = { 'model.safetensors.index.json': index, one: shard('a'), two: shard('b') };
    const hub = await serve(({ url }, response) =>
      basename(url) in files ? response.end(files[basename(url)]) : response.writeHead(404).end(),
    );
    const seen = [];
    const receiver = { begin: (names) => seen.push(names), add: (name) => seen.push(name) };
    await (await openHub(hub, scratchFolder())).readWeights(receiver, { filter: (name) => name === 'b' });
    expect(seen).toEqual([['a', 'b'], 'b']);
    expect(hub.requests.map(({ url }) => basename(url))).not.toContain('one');
  });
});
