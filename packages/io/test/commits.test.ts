import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openRepository } from '@tensorloom/io';
import { beforeEach, describe, expect, test } from 'vitest';
import { fileOf, freshDevice, scratchFolder, serve, startProgram } from './files.js';
import { commitOf, folderOf, serveUploads } from './hub.js';

beforeEach(freshDevice);

const INDEX = 'model.safetensors.index.json';
const shard = (name, value) => fileOf([name, 'I32', [1], Int32Array.of(value)]);
const uploadOf = (n) => ({
  'config.json': JSON.stringify({ n }),
  'tokenizer.json': JSON.stringify({ n }),
  [INDEX]: JSON.stringify({ weight_map: { a: 'a.safetensors', b: 'b.safetensors' } }),
  'a.safetensors': shard('a', n),
  'b.safetensors': shard('b', n),
  'w.safetensors': shard('w', n),
});
const UPLOADS = { 1: uploadOf(1), 2: { ...uploadOf(2), 'extra.json': '{"n":2}' }, 3: uploadOf(1) };

async function setUp(traits, uploads = UPLOADS) {
  const [hub, cacheDir] = [await serveUploads(uploads, traits), scratchFolder()];
  const open = (options) =>
    openRepository('owner/model', { endpoint: hub.url, cacheDir, token: '', retries: 0, ...options });
  const weightsOf = async (repository) => {
    const tensors = [];
    await repository.readWeights({ add: (_, tensor) => tensors.push(tensor) });
    return Promise.all(tensors.map((tensor) => tensor.item()));
  };
  return {
    hub,
    cacheDir,
    open,
    weights: async () => weightsOf(await open()),
    /** Which upload the config and each shard are from. */
    async model(options) {
      const repository = await open(options);
      const read = async () => [(await repository.readJson('config.json')).n, ...(await weightsOf(repository))];
      return repository.together(read);
    },
    tokenizer: async () => (await (await open()).readJson('tokenizer.json')).n,
    /** Stores files of the first upload as version 0.1 did. */
    storeOld(...entries) {
      for (const entry of entries) {
        const path = join(cacheDir, 'owner--model/main', entry);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, uploads[1][entry] ?? '');
      }
    },
  };
}

const OLD_PART = ['config.json', '.absent/model.safetensors', INDEX, 'a.safetensors'];

describe.each([
  ['the hub', {}, 1],
  ['a hub that redirects', { redirects: true }, 1],
  ['a mirror with bare 404s', { tellsCodes: false }, 1],
  ['a mirror that names the commit only to HEAD', { tellsCommit: 'HEAD', tellsCodes: false }, 1],
  ['one that also serves only branches', { tellsCommit: 'HEAD', servesCommits: false, tellsCodes: false }, 2],
  ['a mirror that serves only branches', { servesCommits: false, tellsCodes: false }, 2],
  ['a mirror that names no commit', { tellsCommit: false, tellsCodes: false, tags: 'opaque' }, 2],
  ['a mirror without commits or ETags', { tellsCommit: false, tellsCodes: false, tags: 'none' }, 2],
])('%s', (_, traits, completed) => {
  async function interrupted() {
    const world = await setUp(traits);
    world.hub.down.add('b.safetensors');
    await expect(world.model()).rejects.toMatchObject({ status: 503 });
    world.hub.down.clear();
    return world;
  }

  test('a load that is resumed after a new upload has one upload, offline too', async () => {
    const { hub, model, tokenizer } = await interrupted();
    hub.head = 2;
    expect([...(await model()), await tokenizer()]).toEqual(Array(4).fill(completed));
    hub.goOffline();
    expect([...(await model()), await tokenizer()]).toEqual(Array(4).fill(completed));
  });

  test('if the first commit is gone, all comes from the new one', async () => {
    const { hub, model, weights } = await interrupted();
    hub.head = 2;
    hub.dropped.add(1);
    expect(await weights()).toEqual([2, 2]);
    expect(await model()).toEqual([2, 2, 2]);
  });

  test('an upload in the middle of two loads is not mixed in', async () => {
    const { hub, model, tokenizer } = await setUp(traits);
    hub.before = (file) => file === 'config.json' && Object.assign(hub, { head: 2 });
    const load = () => Promise.allSettled([model(), tokenizer()]);
    let outcomes = await load();
    // Where the first answers name no commit that can be had, the program may be told to load again.
    if (
      (completed === 2 || traits.tellsCommit === 'HEAD') &&
      outcomes.some(({ reason }) => reason?.name === 'DownloadError')
    )
      outcomes = await load();
    const [first, ...others] = outcomes.flatMap(({ value }) => value);
    expect([1, 2]).toContain(first);
    expect(others).toEqual([first, first, first]);
  });

  test('a file that only a later upload has does not join the cached one', async () => {
    const { hub, model, open } = await setUp(traits);
    const extra = async () => (await open()).readJsonIfPresent('extra.json');
    expect([await model(), await extra()]).toEqual([[1, 1, 1], undefined]);
    hub.head = 2;
    expect([await extra(), await model()]).toEqual([undefined, [1, 1, 1]]);
  });

  test.each([
    [2, 2],
    [3, 1],
  ])(
    'a whole cache of version 0.1 opens offline, and where upload %i is on the hub gives %i',
    async (head, expected) => {
      const { hub, model, storeOld } = await setUp(traits);
      storeOld(...OLD_PART, 'b.safetensors');
      hub.head = head;
      expect(await model()).toEqual(Array(3).fill(expected));
      hub.goOffline();
      expect(await model()).toEqual(Array(3).fill(expected));
      const other = await serve(() => {});
      other.goOffline();
      expect(await model({ endpoint: other.url })).toEqual([1, 1, 1]);
    },
  );

  test.each([
    [2, 2],
    [3, 1],
  ])('a part of one, with upload %i on the hub, gives the files of %i', async (head, expected) => {
    const { hub, model, storeOld } = await setUp(traits);
    storeOld(...OLD_PART);
    hub.head = head;
    expect(await model()).toEqual(Array(3).fill(expected));
    hub.goOffline();
    expect(await model()).toEqual(Array(3).fill(expected));
  });

  test('a program that holds an older tokenizer is told, once', async () => {
    const { hub, model, tokenizer, storeOld } = await setUp(traits);
    storeOld('tokenizer.json');
    hub.head = 2;
    hub.down.add('tokenizer.json');
    expect(await tokenizer()).toBe(1);
    hub.down.clear();
    await expect(model()).rejects.toMatchObject({
      name: 'DownloadError',
      message: expect.stringMatching(/has a new upload, .* has read tokenizer.json/),
    });
    expect([...(await model()), await tokenizer()]).toEqual([2, 2, 2, 2]);
  });
});

test('another process keeps to the commit', async () => {
  const { hub, cacheDir, tokenizer, open } = await setUp();
  await tokenizer();
  hub.head = 2;
  const child = startProgram('download.js', hub.url, cacheDir);
  child.stdout.resume();
  expect(await once(child, 'exit')).toEqual([0, null]);
  hub.goOffline();
  expect(await (await (await open()).loadSafetensors('w.safetensors')).tensors.get('w').item()).toBe(1);
});

test("files of an old cache that have the hub's hashes are not downloaded again", async () => {
  const { hub, storeOld, model, cacheDir } = await setUp();
  storeOld(...OLD_PART);
  hub.head = 3;
  const files = new Set();
  await model({ onProgress: ({ file }) => files.add(file) });
  expect([...files]).toEqual(['model.safetensors']);
  expect(readdirSync(join(folderOf(cacheDir, hub.url), commitOf(3)))).toEqual(['b.safetensors']);
});

test.each([undefined, commitOf(1)])('a commit that is gone is not taken for a missing file (%s)', async (revision) => {
  const uploads = { 1: { ...UPLOADS[1], 'extra.json': '{"n":1}' }, 2: UPLOADS[2] };
  const { hub, open } = await setUp({ tellsCodes: false }, uploads);
  const repository = await open({ revision });
  await repository.readJson('config.json');
  hub.head = 2;
  hub.dropped.add(1);
  await expect(repository.readJsonIfPresent('extra.json')).rejects.toMatchObject({ name: 'DownloadError' });
});

test.each([
  ['a mirror that lacks the model', (response) => response.writeHead(404).end(), 'DownloadError'],
  ["a network's login page", (response) => response.end('<html>Sign in</html>'), 'FormatError'],
])('%s does not cost the cache its files', async (_, answer, name) => {
  const { hub, storeOld, model, open } = await setUp();
  storeOld(...OLD_PART);
  const { url } = await serve((_, response) => answer(response));
  await expect(model({ endpoint: url })).rejects.toMatchObject({ name });
  hub.goOffline();
  expect(await (await open()).readJson('config.json')).toEqual({ n: 1 });
});

test("deleting the model's folder gets the newest upload", async () => {
  const { hub, storeOld, model, cacheDir } = await setUp();
  storeOld(...OLD_PART, 'b.safetensors');
  for (const head of [2, 3]) {
    await model();
    hub.head = head;
    rmSync(join(cacheDir, 'owner--model'), { recursive: true });
    expect(await model()).toEqual(Array(3).fill(head === 2 ? 2 : 1));
  }
});
