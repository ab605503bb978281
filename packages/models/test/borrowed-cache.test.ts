import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { generate, type LanguageModel, loadModel } from '@tensorloom/models';
import type { KVCache } from '@tensorloom/nn';
import { beforeEach, expect, test, vi } from 'vitest';
import { collect, freshDevice, refusal, TINY, tiny } from './checkpoints.js';

let model: LanguageModel;
let cache: KVCache[];
beforeEach(async ({ task }) => {
  await freshDevice({ task });
  model = await loadModel(TINY);
  cache = model.createCache();
});

const { prompt, greedy } = tiny;
const IN_USE = refusal('ArgumentError', /another loop is using this cache/);
const start = (options = {}) => generate(model, prompt, { cache, maxTokens: 8, ...options });
/** Goes on from a cache that holds the prompt and one token. */
const goOn = () => collect(generate(model, [greedy[1]], { cache, maxTokens: 4 }));

test('of two loops that start together, the first is served', async () => {
  const [first, second] = await Promise.allSettled([collect(start()), collect(start())]);
  expect([first.value, second.reason]).toMatchObject([greedy.slice(0, 8), IN_USE]);
  expect(await cache[0].length.item()).toBe(prompt.length + 8);
});

test('one shared layer is enough for a refusal, which takes no other', async () => {
  const [first, other] = [start(), model.createCache()];
  await first.next();
  await expect(collect(start({ cache: other.with(-1, cache.at(-1)) }))).rejects.toMatchObject(IN_USE);
  expect(await collect(start({ cache: other }))).toEqual(greedy.slice(0, 8));
  expect(await collect(first)).toEqual(greedy.slice(1, 8));
});

test.each([
  ['return', (tokens) => tokens.return()],
  ['throw', (tokens) => tokens.throw(new Error()).catch(() => {})],
])('it is free after %s', async (_, end) => {
  const first = start();
  await first.next();
  await end(first);
  expect(await goOn()).toEqual(greedy.slice(2, 6));
});

test('a loop that never starts, or fails to, does not take it', async () => {
  start();
  await expect(collect(start({ maxTokens: 1000 }))).rejects.toMatchObject({ name: 'LimitError' });
  expect(await collect(start())).toEqual(greedy.slice(0, 8));
});

test('an abort frees it at once, and the aborted loop leaves it alone', async () => {
  const controller = new AbortController();
  const first = start({ signal: controller.signal });
  await first.next();
  controller.abort();
  expect(await goOn()).toEqual(greedy.slice(2, 6));
  await expect(first.next()).rejects.toMatchObject({ name: 'AbortError' });
  expect(await cache[0].length.item()).toBe(prompt.length + 6);
});

test('an abandoned loop frees it when it is collected', async () => {
  await start().next();
  setFlagsFromString('--expose-gc');
  const tokens = await vi.waitFor(
    () => {
      runInNewContext('gc')();
      return goOn();
    },
    { timeout: 30_000 },
  );
  expect(tokens).toEqual(greedy.slice(2, 6));
});
