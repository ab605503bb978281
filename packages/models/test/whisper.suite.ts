import { join } from 'node:path';
import { concat, scope, tensor, zeros } from '@tensorloom/core';
import { loadSafetensors, saveSafetensors } from '@tensorloom/io';
import { loadModel, loadTokenizer, logMelSpectrogram, transcribe } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { expectWithin } from './checkpoints.js';
import { ENGLISH_ONLY, editedWhisper, recorded, recordedSpeech, spoken, TINY_WHISPER, wordsWithin } from './speech.js';

function expectSample(actual, { shape, step, values }, tolerance) {
  expect(actual.shape).toEqual(shape);
  return expectWithin(actual.reshape([-1]).slice([0, null, step]), values, tolerance);
}

/** What the tiny Whisper, whose window is 2 s, must give on every device. Transcripts past the usual need a thorough run. */
export async function describeTinyWhisper(device, { usualTranscripts = Infinity } = {}) {
  const model = await loadModel(TINY_WHISPER, { device });
  const tokenizer = await loadTokenizer(TINY_WHISPER);
  const clips = [
    await logMelSpectrogram(model, spoken(24_000)),
    await logMelSpectrogram(model, spoken(32_000, 24_000)),
  ];
  const features = concat(clips);
  for (const clip of clips) clip.dispose();
  const ids = tensor(recorded.ids, { dtype: 'int32', device });

  async function withMels(mels) {
    const folder = editedWhisper({ config: { num_mel_bins: mels }, preprocessor_config: { feature_size: mels } });
    const path = join(folder, 'model.safetensors');
    const { tensors } = await loadSafetensors(path, { device });
    await saveSafetensors(tensors.set('model.encoder.conv1.weight', zeros([16, mels, 3], { device })), path);
    return loadModel(folder, { device });
  }

  describe(`tiny Whisper on ${device.name}`, () => {
    // These two come first, while there is no garbage whose collection would move the counts.
    test('window after window copies and keeps nothing, and downloads only tokens and their log-probabilities', async () => {
      const before = device.stats();
      const windows = [];
      const onProgress = () => windows.push(device.stats().liveBytes);
      await transcribe(model, tokenizer, spoken(32_200), { language: 'en', onProgress });
      expect(windows.length).toBeGreaterThan(1);
      expect(windows).toEqual(windows.map(() => windows[0]));
      const { liveTensors, liveBytes, copiesOnWrite, downloadedBytes } = device.stats();
      expect(before).toMatchObject({ liveTensors, liveBytes, copiesOnWrite });
      expect(downloadedBytes - before.downloadedBytes).toBeLessThan(windows.length * 16 * 24);
    });

    test('a batch gives the logits of transformers, and leaves only them', async () => {
      const before = device.stats().liveTensors;
      const logits = model.forward(features, ids);
      expect(device.stats().liveTensors).toBe(before + 1);
      await expectSample(logits, recorded.logits, 1e-3);
    });

    test('the encoder gives the output of transformers', () =>
      expectSample(model.encode(features), recorded.encoded, 1e-3));

    test.each(recorded.logMel)('$mels mels of $samples samples are those of transformers', async (expected) => {
      const listener = expected.mels === 80 ? model : await withMels(expected.mels);
      await expectSample(await logMelSpectrogram(listener, spoken(expected.samples)), expected, 1e-3);
    });

    test('a batch fed in parts through a cache gives the logits of the full pass', async () => {
      const decoder = model.listen(features);
      const cache = decoder.createCache({ batch: 2, maxLength: 6 });
      const parts = ids.split([3, 1, 2], 1).map((part) => decoder.forward(part, { cache }));
      await expectWithin(concat(parts, 1), await model.forward(features, ids).data(), 1e-4);
    });

    test('float16 weights give nearly the same', async () => {
      const half = await loadModel(TINY_WHISPER, { device, dtype: 'float16' });
      const logits = scope(() => half.forward(features, ids));
      expect(logits.dtype).toBe('float16');
      await expectSample(logits, recorded.logits, 0.1);
      const { samples, options, segments } = recorded.cases[2];
      const transcript = await transcribe(half, tokenizer, spoken(samples), options);
      expect(transcript.segments[0].tokens).toEqual(segments[0].tokens);
    });

    for (const [i, { samples, words }] of recordedSpeech.words.entries()) {
      test(
        `${samples} samples give the words and times of transformers`,
        i + 1 < usualTranscripts ? {} : THOROUGH,
        async () => {
          const audio = spoken(samples);
          const transcript = await transcribe(model, tokenizer, audio, { language: 'en', timestamps: 'word' });
          expect(transcript.words).toEqual(wordsWithin(words, audio));
          for (const segment of transcript.segments)
            expect(segment.words.map(({ text }) => text).join('')).toBe(segment.text);
        },
      );
    }

    for (const [i, { samples, options, englishOnly, language, segments }] of recorded.cases.entries()) {
      const name = `${samples} samples with ${JSON.stringify(options)} give the segments of transformers (case ${i})`;
      test(name, i < usualTranscripts ? {} : THOROUGH, async () => {
        const speaker = englishOnly
          ? await loadModel(editedWhisper({ generation_config: ENGLISH_ONLY }), { device })
          : model;
        // transformers lets a time run past the end of the recording.
        const time = (seconds) => expect.closeTo(Math.min(seconds, samples / 16000), 6);
        expect(await transcribe(speaker, tokenizer, spoken(samples), options)).toEqual({
          text: tokenizer.decode(segments.flatMap(({ tokens }) => tokens)).trim(),
          language,
          segments: segments.map(({ start, end, tokens }) => ({
            start: time(start),
            end: time(end),
            text: tokenizer.decode(tokens),
            tokens,
          })),
        });
      });
    }
  });
}
