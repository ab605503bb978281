import { wasm } from '@tensorloom/backend-wasm';
import { FormatError, init, registerBackend } from '@tensorloom/core';
import { loadModel, loadTokenizer, transcribe } from '@tensorloom/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readOptions } from '../src/tasks/speech/options.js';
import { editedWhisper, hiss, hum, inTurn, recordedSpeech, spoken, TINY_WHISPER } from './speech.js';

registerBackend(wasm());
await init();
const model = await loadModel(TINY_WHISPER, { kind: 'speech' });
const tokenizer = await loadTokenizer(TINY_WHISPER);

const run = (audio, options, speaker = model) => transcribe(speaker, tokenizer, audio, options);
const tokensOf = async (...args) => (await run(...args)).segments.flatMap(({ tokens }) => tokens);

async function withSettings(settings) {
  const loaded = await loadModel(editedWhisper({ generation_config: settings }));
  onTestFinished(() => loaded.dispose());
  return loaded;
}

describe.each(recordedSpeech.measures)('$samples samples in $language', (measured) => {
  const { language, tokens, logprob, compressionRatio, noSpeech } = measured;
  const audio = spoken(measured.samples);
  const [less, more] = [0.999, 1.001];

  test("are silence just past both of transformers' measures, and have no language then", async () => {
    const hear = (noSpeechThreshold, logprobThreshold) =>
      tokensOf(audio, { language, temperature: 0, noSpeechThreshold, logprobThreshold });
    expect(await hear(noSpeech * less, logprob * less)).toEqual([]);
    expect(await hear(noSpeech * more, logprob * less)).toEqual(tokens);
    expect(await hear(noSpeech * less, logprob * more)).toEqual(tokens);
    expect(await hear(false, 0)).toEqual(tokens);
    expect(await run(audio, { noSpeechThreshold: 0, logprobThreshold: 0 })).toEqual({
      text: '',
      language: undefined,
      segments: [],
    });
  });

  test("are decoded again just past transformers' compression ratio", async () => {
    // Each try downloads its tokens.
    const tries = async (compressionRatioThreshold) => {
      const before = model.device.stats().downloadedBytes;
      await run(audio, { language, temperature: [0, 0], compressionRatioThreshold });
      return model.device.stats().downloadedBytes - before;
    };
    const once = await tries(false);
    // Builds of zlib differ by a byte or so, which is 3% of these.
    expect(await tries(compressionRatio * 1.05)).toBe(once);
    expect(await tries(compressionRatio * 0.95)).toBeGreaterThan(1.5 * once);
  });

  test('give the first text that passes, or else the likeliest', async () => {
    const hear = (temperature, logprobThreshold) => tokensOf(audio, { language, temperature, logprobThreshold });
    const wild = await hear(50, false);
    expect(wild).not.toEqual(tokens);
    expect(await hear([50, 0], false)).toEqual(wild);
    expect(await hear([50, 0], logprob * more)).toEqual(tokens);
    expect(await hear([50, 0, 50], 0)).toEqual(tokens);
  });
});

test('retries give the same text each time, unless the seed changes, and only the kept text is reported', async () => {
  const heard = [];
  const options = { temperature: [2, 1], logprobThreshold: 0 };
  const { segments } = await run(spoken(40_000), { ...options, onSegment: (segment) => heard.push(segment) });
  expect(heard).toEqual(segments);
  expect((await run(spoken(40_000), options)).segments).toEqual(segments);
  expect((await run(spoken(40_000), { ...options, seed: 7 })).segments).not.toEqual(segments);
});

test("the thresholds are Whisper's, unless the folder or the caller has others", async () => {
  expect(readOptions(await withSettings({ logprob_threshold: null }), tokenizer, {})).toMatchObject({
    temperature: [0, 0.2, 0.4, 0.6, 0.8, 1],
    noSpeechThreshold: 0.6,
    logprobThreshold: -1,
    compressionRatioThreshold: 2.4,
  });
  const strict = await withSettings({
    no_speech_threshold: 0,
    logprob_threshold: -0.5,
    compression_ratio_threshold: 1.35,
  });
  expect(readOptions(strict, tokenizer, {}).compressionRatioThreshold).toBe(1.35);
  const { samples, language, tokens } = recordedSpeech.measures[0];
  expect(await tokensOf(spoken(samples), { language }, strict)).toEqual([]);
  expect(await tokensOf(spoken(samples), { language, logprobThreshold: false }, strict)).toEqual(tokens);
});

describe('where the model doubts that anyone speaks, however sure it is of its text', () => {
  const doubting = { noSpeechThreshold: 0, logprobThreshold: false };
  const voice = spoken(32_000).samples;

  test.each([
    ['hiss', hiss(2)],
    ['hum', hum(1.5)],
    ['hiss that swells', hiss(2).map((value, i) => value * (1 + i / 16000))],
    ['hum with clicks', hum(2).map((value, i) => (i % 9000 ? value : 0.9))],
  ])('%s is silence', async (_, samples) => {
    expect(await tokensOf(inTurn(samples), doubting)).toEqual([]);
    expect(await tokensOf(inTurn(samples), { noSpeechThreshold: false })).not.toEqual([]);
  });

  test.each([
    ['faint speech', voice.map((value) => value / 100)],
    ['speech in hiss as loud as itself', hiss(2, 0.3).map((value, i) => value + voice[i])],
  ])('%s is not', async (_, samples) => {
    expect(await tokensOf(inTurn(samples), doubting)).not.toEqual([]);
  });
});

describe('a prompt', () => {
  test.each(recordedSpeech.prompted)('gives the tokens of transformers for $samples samples', async (expected) => {
    const { samples, prompt, tokens } = expected;
    expect(await tokensOf(spoken(samples), { language: 'en', prompt: ` ${prompt}\n` })).toEqual(tokens);
  });

  test('stays text, though it spells a special token', () => {
    const [, ...ids] = readOptions(model, tokenizer, { prompt: '<|fr|>' }).prompt;
    expect(tokenizer.decode(ids)).toBe(' <|fr|>');
    expect(Math.max(...ids)).toBeLessThan(model.specialTokens.end);
  });

  test('that is blank is none', () => expect(readOptions(model, tokenizer, { prompt: ' ' }).prompt).toEqual([]));
});

test('maxTokens cuts a window short, and may exceed the context', async () => {
  const { samples, language, tokens } = recordedSpeech.measures[0];
  const cut = await tokensOf(spoken(samples), { language, maxTokens: 4 });
  // Some of the four may be no text.
  expect(cut.length).toSatisfy((length) => length > 0 && length <= 4);
  expect(cut).toEqual(tokens.slice(0, cut.length));
  expect(await tokensOf(spoken(samples), { language, maxTokens: 1000 })).toEqual(tokens);
});

describe('times for words', () => {
  test.each([{ heads: null }, { heads: [[2, 0]] }, { heads: [[0, 4]] }])(
    'are refused with the alignment heads $heads, and all else works',
    async ({ heads }) => {
      const unaligned = await withSettings({ alignment_heads: heads });
      const error = await run(spoken(100), { timestamps: 'word' }, unaligned).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(FormatError);
      expect(error.message).toMatch(/needs alignment_heads in the model's generation_config\.json/);
      expect((await run(spoken(100), {}, unaligned)).text).not.toBe('');
    },
  );

  test.each([
    [100, undefined],
    [24_000, 1],
    [24_000, 2],
    [24_000, 3],
  ])('lie inside a recording of %i samples, with a maxTokens of %s', async (samples, maxTokens) => {
    const { words, segments } = await run(spoken(samples), { timestamps: 'word', maxTokens });
    expect(words.map(({ text }) => text).join('')).toBe(segments.map(({ text }) => text).join(''));
    for (const { start, end } of words) expect(0 <= start && start <= end && end <= samples / 16000).toBe(true);
  });
});
