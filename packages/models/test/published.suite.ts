import { scope, tensor } from '@tensorloom/core';
import { DownloadError } from '@tensorloom/io';
import { embed, generate, loadAudio, loadModel, loadTokenizer, transcribe } from '@tensorloom/models';
import { expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { collect, expectWithin, recorded } from './checkpoints.js';
import {
  bytesOf,
  chunk,
  fixture,
  formatChunk,
  hiss,
  hum,
  inTurn,
  recordedSpeech,
  riff,
  spoken,
  wordsWithin,
} from './speech.js';

export const GPT2 = { id: 'openai-community/gpt2', ...recorded('gpt2') };
export const SMOLLM2 = { id: 'HuggingFaceTB/SmolLM2-135M-Instruct', ...recorded('smollm2') };
const MINILM = { id: 'sentence-transformers/all-MiniLM-L6-v2', ...recorded('minilm') };
const WHISPER = { id: 'openai/whisper-tiny', ...recorded('whisper-tiny') };
// The first run downloads up to 548 MB.
export const TIMEOUT = 20 * 60_000;

/** Skips the test if the hub cannot be reached at all, except in CI. Any answer from it that is not the file is a failure. */
export async function fromHub(loading, context) {
  try {
    return await loading;
  } catch (error) {
    if (!(error instanceof DownloadError) || error.status !== undefined) throw error;
    if (process.env.CI === 'true')
      throw new Error('The hub does not answer, and with CI=true that is a failure.', { cause: error });
    process.stderr.write(`\n*** SKIPPED "${context.task.name}": THE HUB DOES NOT ANSWER ***\n${error.message}\n\n`);
    return context.skip('the hub does not answer');
  }
}

export function testPublishedTokenizer(published) {
  test(`${published.id} tokenizes as transformers does`, { timeout: TIMEOUT }, async (context) => {
    const tokenizer = await fromHub(loadTokenizer(published.id), context);
    for (const { text, ids } of [...published.encodings, { text: published.text, ids: published.prompt }]) {
      expect(tokenizer.encode(text)).toEqual(ids);
      expect(tokenizer.decode(ids)).toBe(text);
    }
    expect(tokenizer.decode(published.greedy)).toBe(published.continuation);
    for (const { messages, addGenerationPrompt, ids } of published.chats ?? []) {
      expect(tokenizer.encodeChat(messages, { addGenerationPrompt })).toEqual(ids);
    }
  });
}

/** Each token takes the same kernels as the one before, so beyond one device a `count` of a few shows as much as all. */
export function testPublishedLanguageModel(published, device, count = published.greedy.length) {
  test(`${published.id} on ${device.name} gives PyTorch's tokens and logits`, { timeout: TIMEOUT }, async (context) => {
    const model = await fromHub(loadModel(published.id, { device }), context);
    onTestFinished(() => {
      model.dispose();
      device.trim();
    });
    const { prompt, columns } = published;
    const greedy = published.greedy.slice(0, count);
    expect(await collect(generate(model, prompt, { maxTokens: greedy.length, temperature: 0 }))).toEqual(greedy);

    const ids = (values) => tensor(values, { dtype: 'int32', device });
    const logits = scope(() => model.forward(ids([[...prompt, ...greedy.slice(0, -1)]])).take(ids(columns), -1));
    const expected = published.logits.slice(0, (prompt.length + count - 1) * columns.length);
    const error = await expectWithin(logits, expected, 1e-2);
    await context.annotate(`largest error in the logits: ${error.toExponential(1)}`);
  });
}

export function testPublishedEncoder(device) {
  test(`${MINILM.id} on ${device.name} gives PyTorch's embeddings`, { timeout: TIMEOUT }, async (context) => {
    const tokenizer = await fromHub(loadTokenizer(MINILM.id), context);
    const model = await fromHub(loadModel(MINILM.id, { device }), context);
    onTestFinished(() => model.dispose());
    for (const { text, ids } of MINILM.encodings) expect(tokenizer.encode(text)).toEqual(ids);
    expect(model.sentenceSettings).toEqual({
      pooling: 'mean',
      normalize: true,
      maxLength: 256,
      lowerCase: false,
      includePrompt: true,
      prompts: { query: '', document: '' },
    });

    const vectors = await embed(model, tokenizer, MINILM.sentences);
    const cosines = vectors.mul(tensor(MINILM.vectors, { shape: vectors.shape, device })).sum(1);
    expect(await cosines.min().item()).toBeGreaterThan(0.9999);
    const error = await expectWithin(vectors, MINILM.vectors, 1e-4);
    await context.annotate(`largest error in the embeddings: ${error.toExponential(1)}`);
  });
}

export function testPublishedSpeechModel(device) {
  const { id, text, language, tokens } = WHISPER;
  test(`${id} on ${device.name} hears in stereo at 44.1 kHz what transformers hears`, {
    timeout: TIMEOUT,
  }, async (context) => {
    const tokenizer = await fromHub(loadTokenizer(id), context);
    const model = await fromHub(loadModel(id, { device }), context);
    onTestFinished(() => model.dispose());
    const { samples } = await loadAudio(spoken(), { sampleRate: 44100 });
    const stereo = new Float32Array(2 * samples.length).map((_, i) => samples[i >> 1] * (i % 2 ? 0.5 : 1.5));
    const wav = riff(formatChunk({ tag: 3, bits: 32, channels: 2, rate: 44100 }), chunk('data', bytesOf(stereo)));
    expect(await transcribe(model, tokenizer, wav)).toMatchObject({ text, language, segments: [{ tokens }] });
  });

  const { weaver, prompted, between, spanishAfterNoise } = recordedSpeech.published;
  const clip = spoken().samples;
  const spanish = async () => (await loadAudio(fixture('audio/spanish.mp3'))).samples;
  const hears = (what, tier, check) =>
    test(`${id} on ${device.name} hears ${what}`, { timeout: TIMEOUT, ...tier }, async (context) => {
      const tokenizer = await fromHub(loadTokenizer(id), context);
      const model = await fromHub(loadModel(id, { device }), context);
      onTestFinished(() => model.dispose());
      await check((audio, options) => transcribe(model, tokenizer, audio, options));
    });
  const hearsWords = (what, tier, expected, language, parts) =>
    hears(`${what}, with the words and times of transformers`, tier, async (hear) => {
      const audio = inTurn(...(await parts()));
      const transcript = await hear(audio, { timestamps: 'word', prompt: expected.prompt });
      expect(transcript).toMatchObject({ text: expected.text, language, words: wordsWithin(expected.words, audio) });
    });
  const hearsNothing = (what, tier, samples, options = {}) =>
    hears(`nothing in ${what}`, tier, async (hear) => {
      expect(await hear(inTurn(samples()), options)).toEqual({ text: '', language: undefined, segments: [] });
    });

  hearsWords('Spanish after 31 s of hiss', {}, spanishAfterNoise, 'es', async () => [hiss(31), await spanish()]);
  hearsWords('a sentence', THOROUGH, weaver, 'en', () => [clip]);
  hearsWords('a sentence after a prompt', THOROUGH, prompted, 'en', () => [clip]);
  hearsWords('two sentences with hiss between', THOROUGH, between, 'en', () => [clip, hiss(27), clip]);
  hearsNothing('5 s of hiss, where the thresholds alone let words through', {}, () => hiss(5));
  hearsNothing('31 s of hiss', THOROUGH, () => hiss(31));
  hearsNothing('loud hiss after a prompt', THOROUGH, () => hiss(5, 0.3), { prompt: 'Jacquard' });
  hearsNothing('hiss that fades in and out', THOROUGH, () =>
    hiss(8, 0.05).map((value, i) => value * Math.min(1, i / 16000, 8 - i / 16000)),
  );
  hearsNothing('hum', THOROUGH, () => hum(33));
  hearsNothing('hum that starts late', THOROUGH, () => hum(8, 60).fill(0, 0, 80_000));
  hears('all of a sentence that starts as a window of hiss ends', THOROUGH, async (hear) => {
    expect(await hear(inTurn(hiss(29), clip))).toMatchObject({ text, language });
  });
}
