import { fork } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';

const CLIENTS = 8;
const FORMAT = { type: 'json_schema', json_schema: { schema: { type: 'boolean' } } };

/** Sends one of eight kinds of request, each with a text of its own. */
async function send(url, count) {
  // The words repeat, or the tokenizer's cache of words would still be filling up to its bound.
  const text = [...String(1e4 + count)].join(' ');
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
  const response = await fetch(`${url}/${path}`, { method: 'POST', body: JSON.stringify(body) });
  await (isLeft ? response.body.cancel() : response.text());
  expect(response.status).toBe(status);
}

async function expectFlatMemory(warmUp, total) {
  const server = fork(new URL('measured-server.js', import.meta.url), { execArgv: ['--expose-gc'] });
  onTestFinished(() => void server.kill());
  const [url] = await once(server, 'message');
  let sent = 0;
  async function memoryAfter(count) {
    const end = sent + count;
    const client = async () => {
      while (sent < end) await send(url, sent++);
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    // What an idle engine holds depends on its last step, so that is always the same.
    await send(url, 0);
    server.send('measure');
    return (await once(server, 'message'))[0];
  }
  const warm = await memoryAfter(warmUp);
  const end = await memoryAfter(total);
  expect(end).toMatchObject({ liveTensors: warm.liveTensors, liveBytes: warm.liveBytes, paused: 0, takenPages: 0 });
  // The heap wanders by a few hundred kB, however many requests there are.
  expect(end.hostBytes - warm.hostBytes).toBeLessThan(1e6);
}

test('400 requests leave memory flat', () => expectFlatMemory(400, 400));

test('2,000 requests leave memory flat', THOROUGH, () => expectFlatMemory(1000, 2000));
