import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { openRepository } from '@tensorloom/io';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { fileOf, scratchFolder, serve } from './files.js';
import { folderOf } from './hub.js';

registerBackend(cpu());
await init();
afterEach(() => vi.unstubAllEnvs().restoreAllMocks());

const values = Int32Array.from({ length: 5000 }, (_, i) => i);
const weights = fileOf(['w', 'I32', [values.length], values]);
const half = weights.length >> 1;

/** A hub on loopback, with an empty cache. */
async function hub(handle) {
  const server = await serve(handle);
  const cacheDir = scratchFolder();
  vi.stubEnv('HF_ENDPOINT', `${server.url}/`);
  vi.stubEnv('HF_TOKEN', '');
  const open = (options = {}, id = 'owner/model') => openRepository(id, { cacheDir, ...options });
  return {
    ...server,
    cacheDir,
    open,
    load: async (options) => (await (await open(options)).loadSafetensors('w.safetensors')).tensors.get('w').data(),
    cached: () =>
      readdirSync(cacheDir, { recursive: true, withFileTypes: true }).flatMap((f) => (f.isFile() ? [f.name] : [])),
  };
}

function breakOff(response, headers = {}) {
  response.writeHead(200, { 'content-length': weights.length, ...headers });
  response.write(weights.subarray(0, half), () => response.socket.end());
}

/** Gives the list of waits between tries, which now take no time. */
function skipWaits() {
  const [waits, startTimer] = [[], setTimeout];
  vi.spyOn(globalThis, 'setTimeout').mockImplementation((callback, delay, ...rest) => {
    const isWait = new Error().stack.includes('backOff');
    if (isWait) waits.push(delay);
    return startTimer(callback, isWait ? 0 : delay, ...rest);
  });
  return waits;
}

describe('the hub', () => {
  test('a file is downloaded once, and reported once each time', async () => {
    const { load, requests, cached } = await hub((_, response) => response.end(weights));
    for (let run = 0; run < 2; run++) {
      const events = [];
      expect(await load({ onProgress: (event) => events.push(event) })).toEqual(values);
      const loaded = events.map((event) => event.loaded);
      expect(loaded).toEqual(loaded.toSorted((a, b) => a - b));
      expect(events.at(-1)).toEqual({ file: 'w.safetensors', loaded: weights.length, total: weights.length });
    }
    expect(requests.map(({ url }) => url)).toEqual(['/owner/model/resolve/main/w.safetensors']);
    expect(cached()).toEqual(['w.safetensors']);
  });

  test('revisions are cached apart', async () => {
    const { open } = await hub(({ url }, response) => response.end(JSON.stringify({ url })));
    expect(await (await open()).readJson('c.json')).toEqual({ url: '/owner/model/resolve/main/c.json' });
    expect(await (await open({ revision: 'refs/pr/1' })).readJson('c.json')).toEqual({
      url: '/owner/model/resolve/refs%2Fpr%2F1/c.json',
    });
  });

  test('offline, the cache serves its files and knows which the model lacks', async () => {
    const { open, goOffline } = await hub(({ url }, response) =>
      url.endsWith('config.json') ? response.end('{"a":1}') : response.writeHead(404).end(),
    );
    const repository = await open({ retries: 0 });
    const read = () => Promise.all([repository.readJson('config.json'), repository.readJsonIfPresent('extra.json')]);
    expect(await read()).toEqual([{ a: 1 }, undefined]);
    goOffline();
    expect(await read()).toEqual([{ a: 1 }, undefined]);
    await expect(repository.readJsonIfPresent('unseen.json')).rejects.toMatchObject({
      name: 'DownloadError',
      status: undefined,
      message: expect.stringMatching(/Cannot reach .* The cache has no unseen.json/),
    });
  });

  test.each([
    ["a network's login page", (response) => response.end('<html>Sign in</html>'), 2],
    ['silence', () => {}, 1],
  ])('%s does not stop a model that is in the cache', async (_, answer, rechecks) => {
    const { open, requests } = await hub((_, response, n) =>
      n < 2 ? response.writeHead(404).end() : answer(response),
    );
    for (const options of [{}, { timeout: 300 }]) {
      const repository = await open(options);
      for (const file of ['a.json', 'b.json']) expect(await repository.readJsonIfPresent(file)).toBeUndefined();
    }
    expect(requests.length).toBeLessThanOrEqual(2 + rechecks);
  });

  test('a file that the model has gained is found', async () => {
    const { open } = await hub((_, response, n) => (n === 0 ? response.writeHead(404).end() : response.end('{"a":1}')));
    expect(await (await open()).readJsonIfPresent('a.json')).toBeUndefined();
    expect(await (await open()).readJsonIfPresent('a.json')).toEqual({ a: 1 });
  });

  test.each([
    ['nothing', undefined, [250, 500, 1000, 2000]],
    ['seconds', '7', Array(4).fill(7000)],
    ['a date', new Date(9000).toUTCString(), Array(4).fill(9000)],
    ['too much', '3600', Array(4).fill(60_000)],
  ])('the waits between tries follow Retry-After with %s', async (_, header, expected) => {
    const { load } = await hub((_, response, n) =>
      response.writeHead([429, 500, 408, 502, 503][n], header && { 'retry-after': header }).end(),
    );
    vi.spyOn(Date, 'now').mockReturnValue(0);
    const waits = skipWaits();
    await expect(load()).rejects.toMatchObject({ status: 503 });
    expect(waits).toEqual(expected);
  });

  test.each([
    ['"resolvers";r=0;t=6', [7000]],
    ['"resolvers";r=0;t=300', [301_000]],
    ['"api";r=9;t=200, "resolvers"; t=20; r=0', [21_000]],
    ['"resolvers";r=10;t=6', [3000]],
    ['nonsense', [3000]],
    ['"resolvers";r=0;t=301', []],
  ])('the wait after RateLimit: %s outranks Retry-After, and is %j', async (ratelimit, expected) => {
    const { load } = await hub((_, response) => response.writeHead(429, { ratelimit, 'retry-after': '3' }).end());
    const waits = skipWaits();
    await expect(load({ retries: 1 })).rejects.toMatchObject({ status: 429, reason: 'rate-limited' });
    expect(waits).toEqual(expected);
  });

  test.each([
    [404, { 'x-error-code': 'RevisionNotFound' }, 'no-revision', /has no revision "v9"$/],
    [404, { 'x-error-code': 'RepoNotFound' }, 'no-model', /no model of that name\./],
    [401, { 'x-error-code': 'RepoNotFound' }, 'no-model', /A private one needs a token/],
    [403, { 'x-error-code': 'GatedRepo' }, 'gated', /ask for access/],
    [403, { 'x-error-message': 'Access to this resource is disabled.' }, 'disabled', /has disabled/],
    [401, { 'x-error-message': 'Invalid credentials in Authorization header' }, 'bad-token', /not valid/],
    [403, { 'x-error-message': 'Not in this region' }, 'forbidden', /403 \(Not in this region\)/],
    [400, { 'x-error-code': 'constructor' }, 'server', /400 \(constructor\)$/],
  ])('status %i with %j is %s, for an optional file too', async (status, headers, reason, message) => {
    const { open, cached } = await hub((_, response) => response.writeHead(status, headers).end());
    const repository = await open({ revision: 'v9' });
    const expected = { name: 'DownloadError', status, reason, message: expect.stringMatching(message) };
    await expect(repository.readJson('a.json')).rejects.toMatchObject(expected);
    await expect(repository.readJsonIfPresent('a.json')).rejects.toMatchObject(expected);
    expect(cached()).toEqual([]);
  });

  test('a file that the hub says is missing is not blamed on the model', async () => {
    const { open } = await hub((_, response) => response.writeHead(404, { 'x-error-code': 'EntryNotFound' }).end());
    const message = expect.stringMatching(/"owner\/model" has no a.json$/);
    await expect((await open()).readJson('a.json')).rejects.toMatchObject({ reason: 'no-file', message });
  });

  test('429 and 5xx are tried again', async () => {
    const { load, requests } = await hub((_, response, n) =>
      n < 2 ? response.writeHead([429, 503][n], { 'retry-after': '0.01' }).end() : response.end(weights),
    );
    expect(await load()).toEqual(values);
    expect(requests).toHaveLength(3);
  });

  test.each([
    [500, 2, /status 500/],
    [404, 1, /no folder "owner\/model", and no model of that name with a w.safetensors/],
    [401, 1, /HF_TOKEN/],
  ])('status %i fails after %i requests', async (status, count, message) => {
    const { load, requests, cached } = await hub((_, response) => response.writeHead(status).end());
    await expect(load({ retries: 1 })).rejects.toMatchObject({ status, message: expect.stringMatching(message) });
    expect(requests).toHaveLength(count);
    expect(cached()).toEqual([]);
  });

  describe.each([true, false])('a download that breaks halfway (server knows ranges: %s)', (ranges) => {
    /** The break waits for the first half to be read, since `fetch` drops what it holds of a broken answer. */
    async function halting(later, headers = {}) {
      let hangUp = () => {};
      const server = await hub((request, response, n) => {
        if (n === 0) {
          hangUp = () => response.destroy();
          return response
            .writeHead(200, { 'content-length': weights.length, ...headers })
            .write(weights.subarray(0, half));
        }
        if (!ranges) return response.writeHead(200, headers).end(later);
        const start = Number(/\d+/.exec(request.headers.range)[0]);
        response.writeHead(206, { 'content-range': `bytes ${start}-${later.length - 1}/${later.length}`, ...headers });
        response.end(later.subarray(start));
      });
      return { ...server, load: () => server.load({ onProgress: ({ loaded }) => loaded === half && hangUp() }) };
    }

    test.each([
      [{ etag: '"1"' }, half],
      [{}, half - 1024],
    ])('with %j goes on from byte %i', async (headers, start) => {
      const { load, requests } = await halting(weights, headers);
      expect(await load()).toEqual(values);
      expect(requests.map(({ headers }) => headers.range)).toEqual([undefined, `bytes=${start}-`]);
    });

    test('is not joined to a newer file, though the server gives no version', async () => {
      const { load, cached } = await halting(fileOf(['w', 'I32', [values.length], values.toReversed()]));
      await expect(load()).rejects.toThrow(/changed while/);
      expect(cached()).toEqual([]);
    });
  });

  test.each([
    [/broke off/, (response) => breakOff(response)],
    [/changed while/, (response, n) => breakOff(response, { etag: `"${n}"` })],
    [/w.safetensors as safetensors: it is truncated/, (response) => response.end(weights.subarray(0, half))],
    [/HTML/, (response) => response.end('<html>Sign in to this network</html>')],
  ])('%s: nothing is cached', async (message, answer) => {
    const { load, cached } = await hub((_, response, n) => answer(response, n));
    await expect(load({ retries: 1 })).rejects.toThrow(message);
    expect(cached()).toEqual([]);
  });

  test('a connection that falls silent counts as broken', async () => {
    const { load } = await hub((_, response, n) =>
      n === 0 ? response.write(weights.subarray(0, half)) : response.end(weights),
    );
    expect(await load({ timeout: 200 })).toEqual(values);
    const mute = await hub(() => {});
    await expect(mute.load({ timeout: 20, retries: 0 })).rejects.toThrow(/Cannot reach .* nothing came for 0.02 s/);
  });

  test('a resumed answer that ends early is not taken for the whole', async () => {
    const text = 'warp and weft';
    const { open } = await hub((_, response, n) => {
      if (n === 0)
        response.writeHead(200, { 'content-length': text.length }).write('warp', () => response.socket.end());
      else response.write(n === 1 ? 'warp and' : text, () => response.end());
    });
    expect(await (await open()).readTextIfPresent('a.txt')).toBe(text);
  });

  test('an abort ends a download, and nothing is cached', async () => {
    const { load, cached } = await hub((_, response) => response.write(weights.subarray(0, half)));
    const controller = new AbortController();
    const onProgress = ({ loaded }) => loaded > 0 && controller.abort();
    await expect(load({ signal: controller.signal, onProgress })).rejects.toMatchObject({ name: 'AbortError' });
    expect(cached()).toEqual([]);
  });

  test.each([{ 'retry-after': '60' }, { ratelimit: '"a";r=0;t=300' }])(
    'an abort ends the wait for %j',
    async (headers) => {
      const controller = new AbortController();
      const { load, requests } = await hub((_, response) => {
        response.writeHead(429, headers).end(() => setTimeout(() => controller.abort(), 50));
      });
      await expect(load({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
      expect(requests).toHaveLength(1);
    },
  );

  test('two downloads of one file at once both succeed', async () => {
    const { load, cached } = await hub((_, response) => response.end(weights));
    expect(await Promise.all([load(), load()])).toEqual([values, values]);
    expect(cached()).toEqual(['w.safetensors']);
  });

  test('a draft that a killed process left long ago is removed', async () => {
    const { open, cacheDir, cached, url } = await hub((_, response) => response.end('{}'));
    await (await open()).readJson('a.json');
    const [old, recent] = [0, 1].map(() => `.${crypto.randomUUID()}.partial`);
    for (const name of [old, recent]) writeFileSync(join(folderOf(cacheDir, url), 'main', name), '{');
    utimesSync(join(folderOf(cacheDir, url), 'main', old), 0, 0);
    await (await open()).readJson('b.json');
    expect(cached().sort()).toEqual([recent, 'a.json', 'b.json']);
  });

  test('the token goes to the hub, and not to where the hub redirects', async () => {
    const storage = await serve((_, response) => response.end(weights));
    const { load, requests } = await hub((_, response) => response.writeHead(302, { location: storage.url }).end());
    vi.stubEnv('HF_TOKEN', 'hf_example\r\n');
    expect(await load()).toEqual(values);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer hf_example']);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test('the token stays with the hub when a download resumes, and through a redirect of its own', async () => {
    const storage = await serve((_, response, n) => (n === 0 ? breakOff(response) : response.end(weights)));
    const { load, requests } = await hub(({ url }, response) =>
      response.writeHead(307, { location: url === '/moved' ? storage.url : '/moved' }).end(),
    );
    expect(await load({ token: 'hf_example' })).toEqual(values);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(Array(4).fill('Bearer hf_example'));
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  });

  test('a password in the endpoint is refused, and not repeated', async () => {
    const { load, url } = await hub((_, response) => response.end(weights));
    const error = await load({ endpoint: url.replace('//', '//me:secret@') }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'ArgumentError', message: expect.not.stringContaining('secret') });
  });

  test('no id, revision or file name leads outside its folder', async () => {
    const { open, requests } = await hub((_, response) => response.end('{}'));
    for (const id of ['../no-such-folder', 'a/../b', 'a/b/c', '/no-such-folder', 'a\\b', 'a/b?x', 'a/%2e%2e', 'a--b']) {
      await expect(open({}, id)).rejects.toThrow(/neither a folder nor a hub id/);
    }
    await expect(open({ revision: '..' })).rejects.toThrow(/not a branch, tag or commit/);
    for (const repository of [await open(), await openRepository(scratchFolder())]) {
      for (const file of ['../x.json', '/x.json', 'a/../../x.json', '..\\x.json', 'C:x.json', '']) {
        await expect(repository.readJson(file)).rejects.toThrow(/not the name of a file inside/);
      }
    }
    expect(requests).toEqual([]);
  });
});

describe('folders', () => {
  test('a folder on a web server is read without the token', async () => {
    vi.stubEnv('HF_TOKEN', 'hf_example');
    const { url, requests } = await serve((request, response) =>
      request.url === '/models/tiny/config.json' ? response.end('{"a":1}') : response.writeHead(404).end(),
    );
    const repository = await openRepository(`${url}/models/tiny`);
    expect(await repository.readJson('config.json')).toEqual({ a: 1 });
    expect(await repository.readJsonIfPresent('extra.json')).toBeUndefined();
    expect(requests[0].headers.authorization).toBeUndefined();
  });

  test('a missing file is named', async () => {
    const repository = await openRepository(pathToFileURL(scratchFolder()));
    await expect(repository.readJson('config.json')).rejects.toThrow(/has no config.json/);
  });

  async function readJson(bytes) {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'config.json'), bytes);
    return (await openRepository(folder)).readJson('config.json');
  }

  const text = '\ufeff{\r\n  "name": "é🧵"\r\n}\r\n';
  test.each([
    ['UTF-8', Buffer.from(text)],
    ['UTF-16LE', Buffer.from(text, 'utf16le')],
    ['UTF-16BE', Buffer.from(text, 'utf16le').swap16()],
  ])('JSON in %s with a byte-order mark and CRLF is read', async (_, bytes) => {
    expect(await readJson(bytes)).toEqual({ name: 'é🧵' });
  });

  test.each([
    ['', /config.json is empty/],
    ['{"a":', /config.json is not valid JSON/],
    ['{\r\n  "a": NaN\r\n}', /^.*config.json is not valid JSON: .*"a": NaN.*$/],
    ['[]', /must hold a JSON object/],
    ['version https://git-lfs.github.com/spec/v1', /Git LFS pointer/],
    [Buffer.from('{"a":"é"}', 'latin1'), /not valid JSON/],
    [Buffer.from('{"a":1}', 'utf16le'), /not valid JSON/],
  ])('bad JSON is a FormatError: %s', async (bytes, message) => {
    await expect(readJson(bytes)).rejects.toMatchObject({
      name: 'FormatError',
      message: expect.stringMatching(message),
    });
  });
});

test("a server that answers for a missing file with its app's page lacks that file", async () => {
  const { url } = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<!doctype html>'));
  const repository = await openRepository(`${url}/model`);
  expect(await repository.readJsonIfPresent('tokenizer_config.json')).toBeUndefined();
  await expect(repository.readJson('config.json')).rejects.toThrow(/not JSON but an HTML/);
});

test('a file that a server calls HTML is still read, where missing ones get a 404', async () => {
  const bodies = { '/model/mislabelled.json': '{"a": 1}', '/model/login.json': '<!doctype html>' };
  const { url } = await serve((request, response) => {
    const body = bodies[request.url];
    response.writeHead(body ? 200 : 404, { 'content-type': 'text/html' }).end(body);
  });
  const repository = await openRepository(`${url}/model`);
  expect(await repository.readJsonIfPresent('mislabelled.json')).toEqual({ a: 1 });
  await expect(repository.readJsonIfPresent('login.json')).rejects.toThrow(/not JSON but an HTML/);
});

describe('a download goes on after a break', () => {
  const text = Array.from({ length: 20_000 }, (_, i) => i).join(' ');
  const read = async (handle) => (await (await hub(handle)).open({ retries: 1 })).readTextIfPresent('a.txt');

  test.each([[{ etag: '"1"', 'content-length': text.length }], [{ 'content-length': text.length }], [{ etag: '"1"' }]])(
    'from a server that sends only a part of the rest (first answer: %j)',
    async (first) => {
      const actual = await read(({ headers }, response, n) => {
        if (n === 0) return response.writeHead(200, first).write(text.slice(0, 5000), () => response.socket.end());
        const start = Number(/\d+/.exec(headers.range ?? '0')[0]);
        const part = text.slice(start, start + 4096);
        const range = `bytes ${start}-${start + part.length - 1}/${text.length}`;
        response.writeHead(206, { ...first, 'content-length': part.length, 'content-range': range }).end(part);
      });
      expect(actual).toBe(text);
    },
  );

  test('from a server whose ranges are of compressed bytes', async () => {
    const packed = gzipSync(text);
    const actual = await read(({ headers }, response, n) => {
      const start = Number(/\d+/.exec(headers.range ?? '0')[0]);
      const range = start ? { 'content-range': `bytes ${start}-${packed.length - 1}/${packed.length}` } : {};
      response.writeHead(start ? 206 : 200, { etag: '"1"', 'content-encoding': 'gzip', ...range });
      if (n > 0) response.end(packed.subarray(start));
      else response.write(packed.subarray(0, 9000), () => setTimeout(() => response.destroy(), 100));
    });
    expect(actual).toBe(text);
  });
});
