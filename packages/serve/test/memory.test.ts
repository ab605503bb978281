import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { device, engine, post, start } from './models.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const CLIENTS = 8;
const FORMAT = { type: 'json_schema', json_schema: { schema: { type: 'boolean' } } };

/** Sends one of eight kinds of request, each with a text of its own, and gives whether it went as it should. */
async function send(url, count) {
  const text = `loom ${1e6 + count}`;
  const chat = { messages: [{ role: 'user', content: text }], max_tokens: 3 };
  const [path, body, status = 200, isLeft = false] = [
    ['chat/completions', chat],
    ['chat/completions', { ...chat, stream: true, seed: count, presence_penalty: 1 }],
    ['chat/completions', { ...chat, response_format: FORMAT }],
    ['chat/completions', { ...chat, stream: true, max_tokens: 20 }, 200, true],
    ['chat/completions', { ...chat, max_tokens: 1e6 }, 400],
    ['completions', { prompt: text, max_tokens: 3, n: 2, logprobs: 2 }],
    ['embeddings', { input: text }],
    ['embeddings', { input: text, dimensions: 1000 }, 400],
  ][count % 8];
  const response = await fetch(post(`${url}/${path}`, body));
  await (isLeft ? response.body.cancel() : response.text());
  expect(response.status).toBe(status);
}

async function expectFlatMemory(total) {
  const { url } = await start();
  let sent = 0;
  async function memoryAfter(count) {
    const end = sent + count;
    const client = async () => {
      while (sent < end) await send(url, sent++);
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    await expect
      .poll(() => engine.stats(), { timeout: 10_000 })
      .toMatchObject({ running: 0, waiting: 0, takenPages: 0 });
    // Finalizers run between collections, and let more go.
    for (let i = 0; i < 3; i++) await setTimeout(20, collectGarbage());
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return { host: heapUsed + arrayBuffers, ...device.stats() };
  }
  const warm = await memoryAfter(total / 2);
  const end = await memoryAfter(total);
  console.log(warm, end);
  expect(end.liveTensors).toBe(warm.liveTensors);
  expect((end.host - warm.host) / total).toBeLessThan(1000);
}

test('400 requests leave memory flat', () => expectFlatMemory(400));

test('2,000 requests leave memory flat', THOROUGH, () => expectFlatMemory(2000));
