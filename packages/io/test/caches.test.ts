// Whose files a load may use: another endpoint's, an earlier version's, and Python's.
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listCachedModels, openRepository, removeCachedModel } from '@tensorloom/io';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { fileOf, freshDevice, scratchFolder, serve } from './files.js';
import { commitOf, gitHash, serveUploads } from './hub.js';

beforeEach(freshDevice);
afterEach(() => vi.unstubAllEnvs());

const WEIGHTS = 'model.safetensors';
const uploadOf = (n, w = n) => ({
  'config.json': Buffer.from(JSON.stringify({ n })),
  [WEIGHTS]: fileOf(['w', 'I32', [1], Int32Array.of(w)]),
});
const UPLOADS = { 1: uploadOf(1), 2: uploadOf(2, 1) };

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

async function setUp(traits, uploads = UPLOADS) {
  const [hub, cacheDir] = [await serveUploads(uploads, traits), scratchFolder()];
  const open = (options) => openRepository('owner/model', { endpoint: hub.url, cacheDir, retries: 0, ...options });
  async function load(options) {
    const repository = await open(options);
    const { n } = await repository.readJson('config.json');
    return [n, await (await repository.loadSafetensors(WEIGHTS)).tensors.get('w').item()];
  }
  const fetched = () => hub.requests.flatMap(({ method, url }) => (method === 'GET' ? url.split('/').at(-1) : []));
  return { hub, cacheDir, open, load, fetched };
}

describe('endpoints', () => {
  test.each([undefined, commitOf(1)])('share nothing, even if they name one commit (%s)', async (revision) => {
    const [{ hub, load }, other] = [await setUp(), await serveUploads({ 1: uploadOf(7) })];
    const loadBoth = async () => [...(await load({ revision })), ...(await load({ revision, endpoint: other.url }))];
    expect(await loadBoth()).toEqual([1, 1, 7, 7]);
    for (const server of [hub, other]) server.goOffline();
    expect(await loadBoth()).toEqual([1, 1, 7, 7]);
    expect(await load({ revision, endpoint: `${hub.url}/` })).toEqual([1, 1]);
    await expect(load({ revision, endpoint: `${hub.url}/other` })).rejects.toMatchObject({ reason: 'unreachable' });
  });
});

describe.each([
  ['version 0.1', 'main', {}],
  [
    'a version that recorded commits',
    commitOf(1),
    { 'main/.uploads/1/upload.json': JSON.stringify({ commit: commitOf(1), folder: commitOf(1), kept: {} }) },
  ],
])('a cache of %s', (_, folder, records) => {
  async function setUpOld() {
    const world = await setUp();
    write(join(world.cacheDir, 'owner--model', folder), UPLOADS[1]);
    write(join(world.cacheDir, 'owner--model'), records);
    return world;
  }

  test('loads offline, and waits for no file that it has never heard of', async () => {
    const { hub, load, open } = await setUpOld();
    hub.goOffline();
    expect(await load({ retries: 1000 })).toEqual([1, 1]);
    const repository = await open({ retries: 1000 });
    await expect(repository.readJsonIfPresent('adapter_config.json')).rejects.toMatchObject({ reason: 'unreachable' });
  });

  test('is taken over by an endpoint that has the same, which is asked only once', async () => {
    const { hub, load, cacheDir } = await setUpOld();
    expect(await load()).toEqual([1, 1]);
    const count = hub.requests.length;
    expect([await load(), hub.requests.length]).toEqual([[1, 1], count]);
    const bytes = UPLOADS[1]['config.json'].length + UPLOADS[1][WEIGHTS].length;
    expect(await listCachedModels({ cacheDir })).toMatchObject([{ bytes, endpoints: [hub.url] }]);
  });

  test('is not used by an endpoint that has other files, or none', async () => {
    const { load } = await setUpOld();
    const other = Object.assign(await serveUploads({ 7: uploadOf(7) }), { head: 7 });
    expect(await load({ endpoint: other.url })).toEqual([7, 7]);
    await expect(load({ endpoint: (await serveUploads({})).url })).rejects.toMatchObject({ status: 404 });
    expect(await load()).toEqual([1, 1]);
  });

  test("is used as it is behind a network's login page", async () => {
    const { load } = await setUpOld();
    const { url } = await serve((_, response) => response.end('<html>Sign in</html>'));
    expect(await load({ endpoint: url })).toEqual([1, 1]);
  });
});

describe("Python's cache", () => {
  /** Stores files of the first upload as huggingface_hub does. */
  function fill(files = UPLOADS[1], others = {}) {
    const home = scratchFolder();
    const [model, snapshot] = [join(home, 'hub/models--owner--model'), `snapshots/${commitOf(1)}`];
    write(model, { 'refs/main': commitOf(1), ...others });
    mkdirSync(join(model, snapshot), { recursive: true });
    for (const [name, bytes] of Object.entries(files)) {
      const blob = `blobs/${gitHash(UPLOADS[1][name])}`;
      write(model, { [blob]: bytes });
      symlinkSync(`../../${blob}`, join(model, snapshot, name));
    }
    vi.stubEnv('HF_HOME', home);
    const state = () =>
      readdirSync(home, { recursive: true }).map((name) => [name, statSync(join(home, name)).ctimeMs]);
    return { home, state };
  }

  test.each([{}, { redirects: true }, { tellsCommit: 'HEAD' }])(
    'spares the download from a hub with %j, and stays as it is',
    async (traits) => {
      const [{ state }, { hub, load, fetched, cacheDir }] = [fill(), await setUp(traits)];
      const before = state();
      expect(await load()).toEqual([1, 1]);
      expect(fetched()).not.toContain(WEIGHTS);
      hub.goOffline();
      expect(await load()).toEqual([1, 1]);
      await removeCachedModel('owner/model', { cacheDir });
      expect(state()).toEqual(before);
    },
  );

  test('is not trusted by a mirror that names no commit and has other files', async () => {
    const [, { load }] = [fill(), await setUp({ tellsCommit: false }, { 1: uploadOf(7) })];
    expect(await load()).toEqual([7, 7]);
  });

  test('gives a newer upload only the files that are the same', async () => {
    const [, { hub, load, fetched }] = [fill(), await setUp()];
    hub.head = 2;
    expect([await load(), fetched()]).toEqual([[2, 1], ['config.json']]);
  });

  test('serves a commit that is named without a request', async () => {
    const [{ home }, { hub, load }] = [fill(), await setUp()];
    vi.stubEnv('HF_HOME', undefined).stubEnv('HF_HUB_CACHE', join(home, 'hub'));
    expect([await load({ revision: commitOf(1) }), hub.requests]).toEqual([[1, 1], []]);
  });

  test('is passed over where it is damaged', async () => {
    const { state } = fill({ ...UPLOADS[1], [WEIGHTS]: UPLOADS[1][WEIGHTS].subarray(0, -1) });
    const [before, { load, fetched }] = [state(), await setUp()];
    expect([await load(), fetched(), state()]).toEqual([[1, 1], [WEIGHTS], before]);
  });

  test('has no ref that leads out of it', async () => {
    const [, { hub, load }] = [fill(UPLOADS[1], { 'refs/main': `../snapshots/${commitOf(1)}` }), await setUp()];
    hub.goOffline();
    await expect(load()).rejects.toMatchObject({ reason: 'unreachable' });
  });

  test.each(['offline', 'unreachable'])('%s, it lacks a file unless it lists that', async (reason) => {
    fill(UPLOADS[1], { [`trees/${commitOf(1)}.json`]: JSON.stringify({ files: { 'listed.json': {} } }) });
    const { hub, load, open } = await setUp();
    if (reason === 'offline') vi.stubEnv('HF_HUB_OFFLINE', '1');
    else hub.goOffline();
    expect(await load()).toEqual([1, 1]);
    const repository = await open({ retries: 1000 });
    expect(await repository.readJsonIfPresent('other.json')).toBeUndefined();
    await expect(repository.readJsonIfPresent('listed.json')).rejects.toMatchObject({ reason });
  });

  test('without weights, only its notes say in an outage that a file is missing', async () => {
    fill({ 'config.json': UPLOADS[1]['config.json'] }, { [`.no_exist/${commitOf(1)}/noted.json`]: '' });
    const { hub, open } = await setUp();
    hub.goOffline();
    expect(await (await open()).readJsonIfPresent('noted.json')).toBeUndefined();
    await expect((await open()).readJsonIfPresent('other.json')).rejects.toMatchObject({ reason: 'unreachable' });
  });
});

test('cached models are listed and removed, and other folders are left alone', async () => {
  const { hub, load, open, cacheDir } = await setUp();
  expect(await listCachedModels({ cacheDir: join(cacheDir, 'none') })).toEqual([]);
  write(cacheDir, { 'notes/main/a.txt': 'mine', 'gpt2/main/config.json': '{}', 'gpt2/main/.absent/a.json': '' });
  await load();
  await (await open()).readJsonIfPresent('missing.json');
  const bytes = UPLOADS[1]['config.json'].length + UPLOADS[1][WEIGHTS].length;
  expect(await listCachedModels({ cacheDir })).toEqual([
    { id: 'gpt2', files: ['config.json'], bytes: 2, endpoints: [] },
    { id: 'owner/model', files: ['config.json', WEIGHTS], bytes, endpoints: [hub.url] },
  ]);
  for (const id of ['gpt2', 'owner/model', 'owner/other', 'notes']) await removeCachedModel(id, { cacheDir });
  for (const id of ['', '..', 'a/../..', undefined]) {
    await expect(removeCachedModel(id, { cacheDir })).rejects.toMatchObject({ name: 'ArgumentError' });
  }
  expect([readdirSync(cacheDir), readFileSync(join(cacheDir, 'notes/main/a.txt'), 'utf8')]).toEqual([
    ['notes'],
    'mine',
  ]);
});
