import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { DownloadError } from '@tensorloom/io';
import { loadAudio, loadModel, loadTokenizer, transcribe } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { bytesOf, chunk, fixture, formatChunk, readJson, riff, spoken } from './speech.js';

const HUB_ID = 'openai/whisper-tiny';
const { text, language, tokens } = readJson(fixture('whisper-tiny.expected.json'));

registerBackend(webgpu());
await init();

// The first run downloads 151 MB.
test(`${HUB_ID} hears in stereo at 44.1 kHz what transformers hears`, { timeout: 20 * 60_000 }, async (context) => {
  const [model, tokenizer] = await Promise.all([loadModel(HUB_ID), loadTokenizer(HUB_ID)]).catch((error) => {
    // Any answer from the hub that is not the file is a failure.
    if (!(error instanceof DownloadError) || error.status !== undefined) throw error;
    process.stderr.write(`\n*** SKIPPED ${HUB_ID}: THE HUB DOES NOT ANSWER ***\n${error.message}\n\n`);
    return context.skip('the hub does not answer');
  });
  const { samples } = await loadAudio(spoken(), { sampleRate: 44100 });
  const stereo = new Float32Array(2 * samples.length).map((_, i) => samples[i >> 1] * (i % 2 ? 0.5 : 1.5));
  const wav = riff(formatChunk({ tag: 3, bits: 32, channels: 2, rate: 44100 }), chunk('data', bytesOf(stereo)));
  expect(await transcribe(model, tokenizer, wav)).toMatchObject({ text, language, segments: [{ tokens }] });
});
