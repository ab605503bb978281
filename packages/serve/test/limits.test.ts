// Full queues, large bodies, clients that leave or stall, and the server's end.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { connect } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { cpu } from '@tensorloom/backend-cpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { Engine, loadModel } from '@tensorloom/models';
import { createHandler } from '@tensorloom/serve';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { engine, fixture, idsOf, language, messages, post, refusalOf, scripted, start } from './models.js';

const CHAT = 'chat/completions';
const short = { messages, max_tokens: 2 };
/** The bias keeps a stop token from ending it. */
const long = { messages, logit_bias: { [idsOf('x')[0]]: 100 } };
const IDLE = { running: 0, waiting: 0, takenPages: 0 };

/** Its replies start at once, and end when `finish` is called. */
function gated() {
  const gate = new AbortController();
  const script = scripted(async function* ({ signal }) {
    yield 'Warp';
    if (!gate.signal.aborted) await Promise.race([once(gate.signal, 'abort'), once(signal, 'abort')]);
    yield ' and weft';
  });
  return { ...script, finish: () => gate.abort() };
}

/** Starts a POST on a connection of its own, whose body the caller writes. */
const open = (url, headers = {}) =>
  request(`${url}/${CHAT}`, { method: 'POST', headers, agent: false }).on('error', () => {});
const statusOn = async (connection) => (await once(connection, 'response'))[0].resume().statusCode;

describe('a body', () => {
  test('may have just as many bytes as the limit', async () => {
    const { fetch } = createHandler({ language, maxBodyBytes: JSON.stringify(short).length });
    expect((await fetch(post(CHAT, short))).status).toBe(200);
    const refusal = await refusalOf(fetch(post(CHAT, { ...short, max_tokens: 10 })));
    expect(refusal).toMatchObject({ status: 413, code: 'request_too_large' });
  });

  test('that states too great a length is refused before it comes', async () => {
    const connection = open((await start()).url, { 'content-length': 2 ** 21 + 1 });
    connection.flushHeaders();
    expect(await statusOn(connection)).toBe(413);
  });

  test('in chunks is refused before it ends', async () => {
    const connection = open((await start({ maxBodyBytes: 1000 })).url);
    for (let i = 0; i < 3; i++) connection.write(' '.repeat(400));
    expect(await statusOn(connection)).toBe(413);
  });

  test('that was refused leaves its connection fit for the next request', async () => {
    const { url } = await start({ maxBodyBytes: 1000 });
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    const send = (body) => request(`${url}/${CHAT}`, { method: 'POST', agent }).end(body);
    const [refused, next] = [send(' '.repeat(1e6)), send(JSON.stringify(short))];
    expect([await statusOn(refused), await statusOn(next)]).toEqual([413, 200]);
  });

  test('that stalls times out, and frees its place', async () => {
    const { url } = await start({ clientTimeout: 200, maxRequests: 1 });
    const connection = open(url);
    connection.write('{');
    expect(await statusOn(connection)).toBe(408);
    expect((await fetch(post(`${url}/${CHAT}`, short))).status).toBe(200);
  });
});

test('a full queue gets 429, in which each choice counts, until a place is free', async () => {
  const { language, finish } = gated();
  const { fetch } = createHandler({ language, maxRequests: 3 });
  const running = await fetch(post(CHAT, { messages, n: 2, stream: true }));
  const refused = await fetch(post(CHAT, { messages, n: 2 }));
  expect(refused.headers.get('retry-after')).toBe('1');
  expect(await refusalOf(refused)).toMatchObject({ status: 429, code: 'rate_limit_exceeded' });
  const last = await fetch(post(CHAT, { messages, stream: true }));
  expect((await fetch(post(CHAT, short))).status).toBe(429);
  expect((await fetch(new Request('http://localhost/health'))).status).toBe(200);
  finish();
  await Promise.all([running.text(), last.text()]);
  expect((await fetch(post(CHAT, { messages, n: 3 }))).status).toBe(200);
});

test('a prompt that is too long is not tokenized again for each choice', async () => {
  const tokenizer = { ...language.tokenizer, encodeChat: vi.fn(language.tokenizer.encodeChat) };
  const body = { messages: [{ role: 'user', content: 'loom '.repeat(20_000) }], n: 100 };
  const refusal = await refusalOf(createHandler({ language: { ...language, tokenizer } }).fetch(post(CHAT, body)));
  expect(refusal.code).toBe('context_length_exceeded');
  expect(tokenizer.encodeChat.mock.calls.length).toBeLessThan(10);
});

describe('a client that hangs up', () => {
  test.each([false, true])('ends its reply and frees its place, with stream: %s', async (stream) => {
    const { language, state } = gated();
    const log = vi.fn();
    const { url } = await start({ language, maxRequests: 1, log });
    for (let i = 0; i < 2; i++) {
      const connection = open(url).end(JSON.stringify({ messages, stream }));
      await vi.waitUntil(() => state.running === 1, { interval: 5, timeout: 10_000 });
      connection.destroy();
      await vi.waitUntil(() => state.running === 0, { interval: 5, timeout: 10_000 });
    }
    expect(log).not.toHaveBeenCalled();
  });

  test("gives back the engine's pages, whether its choices run or wait", async () => {
    const response = await createHandler({ language }).fetch(post(CHAT, { ...long, n: 8, stream: true }));
    expect(engine.stats().takenPages).toBeGreaterThan(0);
    await response.body.cancel();
    await expect.poll(() => engine.stats(), { timeout: 10_000 }).toMatchObject(IDLE);
  });
});

describe('a client that never reads', () => {
  test('holds nobody up, loses its place, and is told why', async () => {
    const handler = createHandler({ language, clientTimeout: 300 });
    const stalled = await handler.fetch(post(CHAT, { ...long, n: 4, stream: true }));
    expect((await handler.fetch(post(CHAT, short))).status).toBe(200);
    await handler.drain();
    await expect.poll(() => engine.stats(), { timeout: 10_000 }).toMatchObject(IDLE);
    const events = (await stalled.text()).trim().split('\n\n');
    expect(events.length).toBeLessThan(30);
    expect(JSON.parse(events.at(-1).slice('data: '.length)).error.code).toBe('client_timeout');
  });

  test("is cut off once the connection's buffers are full", async () => {
    const { language, state } = scripted(async function* () {
      for (;;) yield await setImmediate('x');
    });
    // Each event repeats the model's name, so a long one fills the buffers soon.
    const { url } = await start({ language: { ...language, name: 'x'.repeat(100_000) }, clientTimeout: 200 });
    const [response] = await once(open(url).end(JSON.stringify({ messages, stream: true })), 'response');
    await vi.waitUntil(() => state.running === 0, { timeout: 20_000 });
    await new Promise((resolve) => setTimeout(resolve, 600));
    await expect(once(response.resume(), 'end')).rejects.toThrow('aborted');
  });

  test('is not one whose reply is slow to come', async () => {
    const { language, finish } = gated();
    const { url } = await start({ language, clientTimeout: 200 });
    const replies = [false, true].map(async (stream) =>
      (await fetch(post(`${url}/${CHAT}`, { messages, stream }))).text(),
    );
    setTimeout(finish, 600);
    expect(await Promise.all(replies)).toEqual([
      expect.stringContaining('Warp and weft'),
      expect.stringContaining('[DONE]'),
    ]);
  });
});

test('draining refuses new work, and waits for the old', async () => {
  const { language, finish } = gated();
  const { fetch, drain } = createHandler({ language });
  const running = (await fetch(post(CHAT, { messages, stream: true }))).text();
  const drained = drain().then(() => 'drained');
  expect(await refusalOf(fetch(post(CHAT, short)))).toMatchObject({ status: 503, type: 'server_error' });
  expect((await fetch(new Request('http://localhost/health'))).status).toBe(503);
  expect(await Promise.race([drained, setImmediate('waiting')])).toBe('waiting');
  finish();
  expect(await drained).toBe('drained');
  expect(await running).toMatch(/"stop".*\n\ndata: \[DONE\]\n\n$/);
});

test('closing waits for a reply, and not for a connection that has sent nothing', async () => {
  const { language, finish } = gated();
  const { url, close } = await start({ language });
  const silent = connect(Number(new URL(url).port), '127.0.0.1');
  const running = await fetch(post(`${url}/${CHAT}`, { messages, stream: true }));
  const closed = Promise.all([close(), once(silent, 'close')]);
  await setImmediate().then(finish);
  expect(await running.text()).toContain('[DONE]');
  await closed;
}, 10_000);

test('the health check fails once the engine has stopped', async () => {
  const stopped = new Engine(engine.model, { cacheTokens: 64 });
  stopped.dispose();
  const { fetch } = createHandler({ language: { ...language, engine: stopped }, log() {} });
  expect((await fetch(new Request('http://localhost/health'))).status).toBe(503);
});

test("a reply that fills the engine's cache says that it was cut short", async () => {
  const small = new Engine(engine.model, { cacheTokens: 64 });
  onTestFinished(() => small.dispose());
  const response = await createHandler({ language: { ...language, engine: small } }).fetch(post(CHAT, long));
  expect(await response.json()).toMatchObject({ choices: [{ finish_reason: 'length' }], usage: { total_tokens: 64 } });
});

test('after a lost device, the health check and every request get 503', async () => {
  const plugin = cpu({ name: 'fragile' });
  let lose = (_message: string) => {};
  const lost = new Promise((resolve) => {
    lose = resolve;
  });
  registerBackend({ ...plugin, start: async () => Object.assign(await plugin.start(), { lost }) });
  const device = await getDevice('fragile');
  const doomed = new Engine(await loadModel(fixture('tiny-llama'), { device }));
  const log = vi.fn();
  const { fetch } = createHandler({ language: { ...language, engine: doomed }, log });
  const health = () => fetch(new Request('http://localhost/health'));
  expect(await (await health()).json()).toEqual({ status: 'ok' });
  lose('unplugged');
  await device.lost;
  expect((await health()).status).toBe(503);
  expect(await refusalOf(fetch(post(CHAT, short)))).toMatchObject({ status: 503, code: 'unavailable' });
  expect(log.mock.calls[0][0]).toMatch(/device was lost.*unplugged/);
});
