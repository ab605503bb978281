import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { describe, expect, test, vi } from 'vitest';
import { Conversation } from '../src/conversation.js';
import { runCli, tinyLlama, tinyModel } from './cli.js';

registerBackend(cpu());
await init();
const model = await loadModel(tinyLlama);
const tokenizer = await loadTokenizer(tinyLlama);

/** The replies to some messages, each computed from nothing. */
async function repliesTo(messages, maxTokens, turns = []) {
  const replies = [];
  for (const content of messages) {
    turns.push({ role: 'user', content });
    const ids = [];
    for await (const id of generate(model, tokenizer.encodeChat(turns), { maxTokens })) ids.push(id);
    turns.push({ role: 'assistant', content: tokenizer.decode(ids, { skipSpecialTokens: true }) });
    replies.push(`${turns.at(-1).content}\n`);
  }
  return replies;
}

describe('a conversation', () => {
  function start(options) {
    const notes = [];
    const settings = { context: 128, maxTokens: 4, notify: (note) => notes.push(note), ...options };
    const conversation = new Conversation(model, tokenizer, settings);
    const say = async (message, controller) => {
      let reply = '';
      const write = (text) => {
        reply += text;
        controller?.abort();
      };
      await conversation.reply(message, write, controller?.signal);
      return reply;
    };
    return { say, notes };
  }

  test('reads only what is new in a turn, and replies as though it had read all', async () => {
    const messages = ['The loom holds the warp under tension. '.repeat(3), 'And?'];
    const expected = await repliesTo(messages, 4);
    // A model with a method of one's own is not compiled, so every step shows.
    const forward = vi.spyOn(model, 'forward');
    const { say } = start();
    expect(await say(messages[0])).toBe(expected[0]);
    forward.mockClear();
    expect(await say(messages[1])).toBe(expected[1]);
    const firstRead = tokenizer.encodeChat([{ role: 'user', content: messages[0] }]).length;
    const read = forward.mock.calls.reduce((sum, [ids]) => sum + ids.size, 0);
    expect(read).toBeGreaterThan(4);
    expect(read).toBeLessThan(firstRead);
    forward.mockRestore();
  });

  test('goes on after a reply was stopped', async () => {
    const [stopped] = await repliesTo(['The loom'], 1);
    const earlier = [
      { role: 'user', content: 'The loom' },
      { role: 'assistant', content: stopped.slice(0, -1) },
    ];
    const { say } = start();
    expect(await say('The loom', new AbortController())).toBe(stopped);
    expect([await say('And?')]).toEqual(await repliesTo(['And?'], 4, earlier));
  });

  test('at a full context forgets the oldest turns, and outlives a message that cannot fit', async () => {
    const { say, notes } = start({ context: 24 });
    await say('The loom');
    await expect(say('x'.repeat(24))).rejects.toThrow(/no room in a context of 24/);
    expect([await say('The weft')]).toEqual(await repliesTo(['The weft'], 4));
    expect(notes).toContain('The context is full, so the oldest 2 messages are forgotten.');
    await say('x'.repeat(15));
    expect(notes.at(-1)).toBe('The reply was cut where the context ends.');
  });
});

describe('the command', () => {
  const flags = ['chat', '--backend', 'cpu', '--model', tinyLlama, '--max-tokens', '5'];

  test('answers --prompt after --system, and exits', async () => {
    const { code, stdout } = await runCli([...flags, '--system', 'Be brief', '--prompt', 'The loom']);
    const [expected] = await repliesTo(['The loom'], 5, [{ role: 'system', content: 'Be brief' }]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expected });
  });

  test('takes each piped line as a turn', async () => {
    const { code, stdout } = await runCli(flags, { input: '\uFEFFThe loom\r\n\r\nAnd?' });
    expect({ code, stdout }).toEqual({ code: 0, stdout: (await repliesTo(['The loom', 'And?'], 5)).join('') });
  });

  test('refuses a model without a chat template', async () => {
    const { code, stdout, stderr } = await runCli([...flags, '--model', tinyModel, '--prompt', 'Hello']);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toMatch(/^error: .*has no chat template.*\n$/);
  });
});

test('the command chats with a GGUF file', async () => {
  const path = `${tinyLlama}/../gguf/qwen2.gguf`;
  const [packed, letters] = await Promise.all([loadModel(path), loadTokenizer(path)]);
  const ids = [];
  for await (const id of generate(packed, letters.encode('abc'), { maxTokens: 3 })) ids.push(id);
  const { stdout } = await runCli([
    'chat',
    '--model',
    path,
    '--backend',
    'cpu',
    '--prompt',
    'abc',
    '--max-tokens',
    '3',
  ]);
  expect([ids.length, stdout]).toEqual([3, `${letters.decode(ids)}\n`]);
});

test('a conversation goes on past the length at which a model changes its RoPE', async () => {
  const phi3 = await loadModel(`${tinyLlama}/../tiny-phi3`);
  const digits = {
    encodeChat: (turns) => turns.flatMap(({ content }) => content.match(/\d+/g)?.map(Number) ?? []),
    decode: (ids) => ids.map((id) => `${id} `).join(''),
    encode: () => [],
    tokenOf() {},
    specialIds: { all: [] },
    applyChatTemplate: () => '',
    decodeStream: () => ({ push: (id) => `${id} `, flush: () => '' }),
  };
  const conversation = new Conversation(phi3, digits, { context: 64, maxTokens: 4, notify() {} });
  const text = [];
  while (text.length < 2 * phi3.rereadsAfter) {
    let reply = '';
    await conversation.reply('5 6 7', (piece) => {
      reply += piece;
    });
    const asked = text.push(5, 6, 7);
    for await (const id of generate(phi3, [...text], { maxTokens: 4, cache: false })) text.push(id);
    expect(reply).toBe(`${digits.decode(text.slice(asked))}\n`);
  }
});
