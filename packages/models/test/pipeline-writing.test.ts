import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { generate, TextStreamer, transcribe } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { collect, editedCheckpoint, editJson, fixture, LLAMA, recorded, refusal, TINY, tiny } from './checkpoints.js';
import { open } from './pipeline.suite.js';
import { spoken, TINY_WHISPER } from './speech.js';

registerBackend(wasm({ threads: 1 }));
await init();
const PROMPT = 'The weaver passes the weft';

function listening(tokenizer, options) {
  const pieces = [];
  return [new TextStreamer(tokenizer, { ...options, callback_function: (piece) => pieces.push(piece) }), pieces];
}

describe('text-generation', () => {
  test("gives PyTorch's text, after the prompt or alone, for one input or many", async () => {
    const write = await open('text-generation', TINY);
    const [text, options] = [write.tokenizer.decode(tiny.greedy), { max_new_tokens: 20 }];
    expect(await write(PROMPT, options)).toEqual([{ generated_text: PROMPT + text }]);
    const many = await write([PROMPT, 'A'], { max_length: tiny.prompt.length + 20, return_full_text: false });
    expect(many).toEqual([[{ generated_text: text }], [{ generated_text: expect.any(String) }]]);
  });

  test('by default it writes what fits, and a length that does not fit is refused', async () => {
    const write = await open('text-generation', TINY);
    let count = 0;
    await write(PROMPT, { streamer: { put: ([ids]) => (count += ids.length), end() {} }, eos_token_id: [] });
    expect(count).toBe(write.model.contextLength);
    await expect(write(PROMPT, { max_new_tokens: 999 })).rejects.toMatchObject(refusal('LimitError', /do not fit/));
    await expect(write(PROMPT, { max_length: 2 })).rejects.toMatchObject(refusal('ArgumentError', /no room/));
  });

  test("a chat gets the assistant's turn, and the caller's list stays as it was", async () => {
    const write = await open('text-generation', LLAMA);
    const { model, tokenizer } = write;
    const chat = Object.freeze([{ role: 'user', content: 'What is <|turn|> a loom?' }]);
    const ids = await collect(generate(model, tokenizer.encodeChat(chat), { maxTokens: 6 }));
    const result = [{ generated_text: [...chat, { role: 'assistant', content: tokenizer.decode(ids) }] }];
    expect(await write(chat, { max_new_tokens: 6 })).toEqual(result);
    expect(await write([chat, chat], { max_new_tokens: 6 })).toEqual([result, result]);
  });

  test("it samples only with do_sample, which the folder may set, and under generate's settings", async () => {
    const folder = await editedCheckpoint({});
    editJson(folder, 'generation_config.json', { do_sample: true, temperature: 3, top_k: 9, max_new_tokens: 8 });
    const write = await open('text-generation', folder);
    const textOf = async (options) => {
      const ids = await collect(generate(write.model, tiny.prompt, { maxTokens: 8, ...options }));
      return { generated_text: PROMPT + write.tokenizer.decode(ids) };
    };
    const sampled = [
      await textOf({ temperature: 3, topK: 9, seed: 4 }),
      await textOf({ temperature: 3, topK: 9, seed: 5 }),
    ];
    expect(sampled[0]).not.toEqual(sampled[1]);
    expect(await write(PROMPT, { seed: 4, num_return_sequences: 2 })).toEqual(sampled);
    expect(await write(PROMPT, { do_sample: false, temperature: 2, seed: 4 })).toEqual([await textOf({})]);
    const banned = { suppress_tokens: [tiny.greedy[0]] };
    expect(await write(PROMPT, { do_sample: false, ...banned })).toEqual([await textOf({ generationConfig: banned })]);
    const alike = write(PROMPT, { do_sample: false, num_return_sequences: 2 });
    await expect(alike).rejects.toMatchObject(refusal('ArgumentError', /needs do_sample/));
    await expect(write(PROMPT, { num_beams: 4 })).rejects.toMatchObject(refusal('ArgumentError', /num_beams/));
  });

  test.for([true, false])('the pieces of a stream add up to the result, with skip_prompt %s', async (skip_prompt) => {
    const write = await open('text-generation', TINY);
    const [streamer, pieces] = listening(write.tokenizer, { skip_prompt });
    const results = await write([PROMPT, 'naïve 織機 '], {
      streamer,
      max_new_tokens: 12,
      return_full_text: !skip_prompt,
    });
    expect(pieces.length).toBeGreaterThan(4);
    expect(pieces.join('')).toBe(results.map(([{ generated_text: text }]) => text).join(''));
  });
});

test("text2text-generation gives PyTorch's texts in one list, and streams them", async () => {
  const { answers } = recorded('tiny-t5');
  const write = await open('text2text-generation', fixture('tiny-t5'));
  const [streamer, pieces] = listening(write.tokenizer, { skip_prompt: true });
  const texts = answers.map(({ text }) => text);
  const expected = answers.map(({ answer }) => ({ generated_text: answer }));
  expect(await write(texts, { max_new_tokens: 20, streamer })).toEqual(expected);
  expect(pieces.join('')).toBe(answers.map(({ answer }) => answer).join(''));
  expect(await write(texts[0], { max_length: 21 })).toEqual([expected[0]]);
});

test('automatic-speech-recognition gives what transcribe does, from bare samples or a file', async () => {
  const listen = await open('asr', TINY_WHISPER);
  const audio = spoken(24_000);
  const { text, segments } = await transcribe(listen.model, listen.tokenizer, audio, {
    language: 'en',
    timestamps: true,
  });
  const [streamer, pieces] = listening(listen.tokenizer, { skip_prompt: true });
  const progress = [];
  const options = { language: 'english', return_timestamps: true, chunk_length_s: 30, streamer };
  const results = await listen([audio.samples, audio], { ...options, onProgress: ({ done }) => progress.push(done) });
  const chunks = segments.map((segment) => ({ timestamp: [segment.start, segment.end], text: segment.text }));
  expect(text).not.toBe('');
  expect(results.map((result) => ({ ...result, text: result.text.trim() }))).toEqual([
    { text, chunks },
    { text, chunks },
  ]);
  expect(pieces.join('')).toBe(results[0].text.repeat(2));
  expect(progress.at(-1)).toBe(2);
  expect(Object.keys(await listen(fixture('weaver.wav'), { language: null, max_new_tokens: 4 }))).toEqual(['text']);
});
