// Who may call. Foreign names are only ever headers or the URLs of requests that go straight to a handler.
import { once } from 'node:events';
import { get } from 'node:http';
import { hostname } from 'node:os';
import { createHandler } from '@tensorloom/serve';
import { serve } from '@tensorloom/serve/server';
import { expect, test } from 'vitest';
import { accessAt } from '../src/server/serve.js';
import { language, refusalOf, start } from './models.js';

const apiKey = 'secret';
const authorization = `Bearer ${apiKey}`;

function call(options, { host = 'localhost:8000', path = '/v1/models', method = 'GET', ...headers } = {}) {
  return createHandler({ language, ...options }).fetch(new Request(`http://${host}${path}`, { method, headers }));
}
const statusOf = async (options, request) => (await call(options, request)).status;

test.each(['localhost', 'LOCALHOST:1', '127.0.0.1:8000', '[::1]:8000'])('%s is at home', async (host) => {
  expect(await statusOf({}, { host })).toBe(200);
});

test.each(['rebound.example', 'localhost.example', '127.0.0.1.example', '192.0.2.1'])('%s is foreign', async (host) => {
  const refusal = { status: 403, code: 'host_not_allowed' };
  expect(await refusalOf(call({}, { host }))).toMatchObject(refusal);
  expect(await refusalOf(call({ apiKey }, { host, authorization, origin: `http://${host}` }))).toMatchObject(refusal);
  expect(await statusOf({ apiKey, allowedHosts: [host.toUpperCase()] }, { host: `${host}:80`, authorization })).toBe(
    200,
  );
  expect(await statusOf({ apiKey, allowedHosts: ['*'] }, { host, authorization })).toBe(200);
});

test('a foreign Host is refused on a real connection', async () => {
  const { url } = await start();
  const [response] = await once(get(`${url}/models`, { headers: { host: 'rebound.example' } }), 'response');
  expect(response.resume().statusCode).toBe(403);
});

test.each(['https://page.example', 'http://localhost:5173', 'null'])('a page at %s is foreign', async (origin) => {
  for (const method of ['GET', 'OPTIONS']) {
    const response = await call({ allowedOrigins: ['https://other.example'] }, { origin, method });
    expect(response.headers.has('access-control-allow-origin')).toBe(false);
    expect(await refusalOf(response)).toMatchObject({ status: 403, code: 'origin_not_allowed' });
  }
});

test.each([
  ['https://Page.example:443/', 'https://page.example'],
  ['chrome-extension://abc', 'chrome-extension://abc'],
  ['*', 'https://page.example'],
])('allowing %s lets %s through a preflight, and lets it read a refusal', async (allowed, origin) => {
  const options = { apiKey, allowedOrigins: [allowed] };
  const asked = 'authorization,x-stainless-os';
  const preflight = await call(options, { origin, method: 'OPTIONS', 'access-control-request-headers': asked });
  expect(preflight.status).toBe(204);
  const headers = { 'access-control-allow-origin': origin, 'access-control-allow-headers': asked };
  expect(Object.fromEntries(preflight.headers)).toMatchObject(headers);
  const refusal = await call(options, { origin });
  expect([refusal.status, refusal.headers.get('access-control-allow-origin')]).toEqual([401, origin]);
});

test('all but the health check needs the key', async () => {
  for (const wrong of ['', 'secret', 'Bearer', 'Bearer secre', 'Bearer secrets', 'Basic secret']) {
    expect(await refusalOf(call({ apiKey }, { authorization: wrong }))).toMatchObject({ status: 401 });
  }
  expect(await statusOf({ apiKey }, { path: '/v1/embeddings', method: 'POST' })).toBe(401);
  expect(await statusOf({ apiKey }, { authorization: 'bearer secret' })).toBe(200);
  expect(await statusOf({ apiKey }, { path: '/health' })).toBe(200);
});

test.each([
  [{ allowedHosts: ['llm.example'] }, /needs an API key/],
  [{ allowedHosts: ['*'] }, /needs an API key/],
  [{ allowedOrigins: ['*'] }, /needs an API key/],
  [{ host: '0.0.0.0' }, /needs an API key/],
  [{ host: '::' }, /needs an API key/],
  [{ host: '0.0.0.0', apiKey: '' }, /API key must be/],
  [{ host: '' }, /host must be/],
  [{ apiKey, allowedHosts: ['https://llm.example'] }, /allowed host is a name/],
  [{ apiKey, allowedHosts: ['*.example'] }, /allowed host is a name/],
  [{ allowedOrigins: ['localhost:5173'] }, /allowed origin is/],
  [{ port: 65_536 }, /port must be/],
])('no server starts with %j', async (options, message) => {
  const refusal = { name: 'ArgumentError', message: expect.stringMatching(message) };
  await expect(serve({ language, port: 0, ...options })).rejects.toMatchObject(refusal);
});

test("a server that listens everywhere answers to its machine's names, and to no other", async () => {
  const access = accessAt('0.0.0.0', { apiKey });
  expect(await statusOf(access, { host: hostname(), authorization })).toBe(200);
  expect(await statusOf(access, { host: 'rebound.example', authorization })).toBe(403);
});
