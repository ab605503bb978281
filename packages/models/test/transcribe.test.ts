import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import {
  ArgumentError,
  CheckError,
  FormatError,
  getDevice,
  init,
  OutOfMemoryError,
  registerBackend,
  ShapeError,
  scope,
  tensor,
  zeros,
} from '@tensorloom/core';
import { generate, loadModel, loadTokenizer, logMelSpectrogram, transcribe } from '@tensorloom/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readOptions } from '../src/tasks/speech/options.js';
import { collect, expectWithin } from './checkpoints.js';
import { ENGLISH_ONLY, editedWhisper, fixture, recorded, recordedSpeech, spoken, TINY_WHISPER } from './speech.js';

registerBackend(cpu());
const device = await init();
const model = await loadModel(TINY_WHISPER, { kind: 'speech' });
const tokenizer = await loadTokenizer(TINY_WHISPER);

const run = (audio, options) => transcribe(model, tokenizer, audio, options);
const tokensOf = ({ segments }) => segments.map(({ tokens }) => tokens);
const sound = (samples) => ({ samples, sampleRate: 16000 });

async function load(edits, options?) {
  const loaded = await loadModel(editedWhisper(edits), options);
  onTestFinished(() => loaded.dispose());
  return loaded;
}

// These come first, while there is no garbage whose collection would move the counts.
describe('nothing stays allocated after', () => {
  async function expectCleanFailure(on, work, error) {
    const { liveTensors, liveBytes } = on.stats();
    await expect(work()).rejects.toThrow(error);
    expect(on.stats()).toMatchObject({ liveTensors, liveBytes });
  }

  test.each([0, 20, 1500])('an abort by a timer, %i kernels in', async (kernels) => {
    const controller = new AbortController();
    const limit = device.stats().dispatches + kernels;
    const timer = setInterval(() => device.stats().dispatches >= limit && controller.abort(new Error('Enough')));
    onTestFinished(() => clearInterval(timer));
    await expectCleanFailure(device, () => run(spoken(70_000), { signal: controller.signal }), 'Enough');
  });

  test('a callback that throws', async () => {
    const onSegment = () => expect.fail('No room for subtitles');
    await expectCleanFailure(device, () => run(spoken(24_000), { onSegment }), 'No room for subtitles');
  });

  test('retries, a prompt and times for words', async () => {
    const options = { timestamps: 'word', prompt: 'a', temperature: [0, 1], logprobThreshold: 0, maxTokens: 4 };
    const onProgress = () => expect.fail('Done');
    await expectCleanFailure(device, () => run(spoken(24_000), { ...options, onProgress }), 'Done');
  });

  test('logits that are not numbers', async () => {
    const damaged = await load({});
    scope(() => damaged.decoder.layer_norm.bias.assign(zeros([16]).div(0)));
    await expectCleanFailure(
      device,
      () => transcribe(damaged, tokenizer, spoken(100), { timestamps: true }),
      CheckError,
    );
  });

  test.each([400_000, 900_000])('running out of %i bytes of memory', async (memoryLimit) => {
    registerBackend(cpu({ name: `cpu-${memoryLimit}`, memoryLimit }));
    const small = await getDevice(`cpu-${memoryLimit}`);
    const cramped = await load({}, { device: small });
    await expectCleanFailure(small, () => transcribe(cramped, tokenizer, spoken(100)), OutOfMemoryError);
  });
});

test.each([
  ['no samples', []],
  ['one sample', [0.5]],
  ['dither around an offset', Float32Array.from({ length: 40_000 }, (_, i) => 0.1 + ((i % 3) - 1) / 2 ** 15)],
])('%s is no text, in no language', async (_, samples) => {
  expect(await run(sound(samples))).toEqual({ text: '', language: undefined, segments: [] });
});

test('a silent window is passed over, and the callbacks follow the rest', async () => {
  const samples = new Float32Array(64_000);
  samples.set(spoken(32_000).samples, 32_000);
  const [heard, progress] = [[], []];
  const onSegment = (segment) => heard.push(segment);
  const { segments, language } = await run(sound(samples), { onSegment, onProgress: (step) => progress.push(step) });
  expect(segments[0].start).toBeGreaterThanOrEqual(2);
  expect(language).toBe('de');
  expect(heard).toEqual(segments);
  expect([progress[0], progress.at(-1)]).toEqual([2, 4].map((done) => ({ done, total: 4 })));
});

test('a language may be given by its name', async () => {
  for (const language of ['French', 'FR', '<|fr|>']) expect((await run(sound([]), { language })).language).toBe('fr');
});

test("each of Whisper's own names for a language is known", async () => {
  const codes = new Set(Object.values(recordedSpeech.languages));
  const polyglot = await load({
    generation_config: { lang_to_id: Object.fromEntries([...codes].map((code, id) => [`<|${code}|>`, id])) },
  });
  for (const [language, code] of [...Object.entries(recordedSpeech.languages), ['Bangla', 'bn']]) {
    expect(readOptions(polyglot, tokenizer, { language }).language).toBe(code);
  }
  expect((await transcribe(polyglot, tokenizer, sound([]), { language: 'Castilian' })).language).toBe('es');
});

test.each([
  { language: 'french', task: 'translate' },
  { forced_decoder_ids: [259, 261, 264].map((id, index) => [index + 1, id]) },
])("a fine-tuned model's %j is the default", async (settings) => {
  const { samples, ...expected } = recorded.cases.find(({ options }) => options.task === 'translate');
  const transcript = await transcribe(await load({ generation_config: settings }), tokenizer, spoken(samples));
  expect([transcript.language, tokensOf(transcript)]).toEqual(['fr', tokensOf(expected)]);
});

test('8-bit weights give nearly the same logits, and a transcript', async () => {
  const packed = await load({}, { quantize: 'int8' });
  expect([...packed.stateDict().keys()]).toContain('decoder.layers.0.encoder_attn.k_proj.weight.codes');
  const [features, ids] = [
    await logMelSpectrogram(model, spoken(24_000)),
    tensor([recorded.ids[0]], { dtype: 'int32' }),
  ];
  expect(
    await expectWithin(packed.forward(features, ids), await model.forward(features, ids).data(), 0.5),
  ).toBeGreaterThan(0);
  const { samples, options, ...expected } = recorded.cases[2];
  expect(tokensOf(await transcribe(packed, tokenizer, spoken(samples), options))).toEqual(tokensOf(expected));
});

test.each([
  [{ language: 'xx' }, /language must be one of de, en, fr, but is 'xx'/],
  [{ task: 'summarise' }, /task must be one of transcribe, translate/],
  [{ timestamps: 'char' }, /timestamps must be true, false or 'word'/],
  [{ prompt: [1, 2] }, /prompt must be a string/],
  [{ prompt: 'the warp' }, /the prompt has 9 tokens, and the limit is 7/],
  [{ maxTokens: 0 }, /maxTokens must be a whole number above 0/],
  [{ temperature: [] }, /temperature must be a number, 0 or more, or a list of them/],
  [{ temperature: [0, -1] }, /temperature must be/],
  [{ noSpeechThreshold: 60 }, /noSpeechThreshold must be false or a number from 0 to 1/],
  [{ logprobThreshold: 1 }, /logprobThreshold must be false or a number of 0 or less/],
  [{ compressionRatioThreshold: NaN }, /compressionRatioThreshold must be/],
  [{ onSegment: true }, /onSegment must be a function/],
  [{ lang: 'fr' }, /unknown option 'lang'/],
])('the options %j are refused', async (options, message) => {
  await expect(run(spoken(100), options)).rejects.toThrow(message);
});

test('an English-only model refuses other languages, and to translate', async () => {
  const english = await load({ generation_config: ENGLISH_ONLY });
  for (const options of [{ language: 'fr' }, { task: 'translate' }]) {
    await expect(transcribe(english, tokenizer, spoken(100), options)).rejects.toThrow(/English-only/);
  }
});

test('arguments of the wrong kind are named', async () => {
  const gpt2 = await loadModel(fixture('tiny-gpt2'));
  await expect(transcribe(gpt2, tokenizer, spoken(100))).rejects.toThrow(/expected a speech model/);
  await expect(transcribe(model, spoken(100))).rejects.toThrow(/expected a tokenizer/);
  await expect(collect(generate(model, [1]))).rejects.toThrow(ArgumentError);
  expect(() => model.encode(zeros([1, 80, 199]))).toThrow(ShapeError);
  expect(() => model.encode(spoken(100))).toThrow(/features must be a tensor \[batch, 80, 200\]/);
  for (const rows of [1, 3]) {
    expect(() => model.forward(zeros([2, 80, 200]), zeros([rows, 1], { dtype: 'int32' }))).toThrow(/are a batch of 2/);
  }
});

test.each([
  ['config', { architectures: ['WhisperForAudioClassification'] }],
  ['config', { scale_embedding: true }],
  ['config', { median_filter_width: 4 }],
  ['config', { activation_function: 'mish' }],
  ['config', { decoder_attention_heads: 3 }],
  ['preprocessor_config', { feature_size: 128 }],
  ['preprocessor_config', { chunk_length: 30 }],
  ['preprocessor_config', { dither: 0.1 }],
  ['preprocessor_config', { padding_side: 'left' }],
  ['generation_config', { num_beams: 5 }],
  ['generation_config', { no_speech_threshold: 'high' }],
  ['generation_config', { condition_on_prev_tokens: true }],
  ['generation_config', { no_timestamps_token_id: null }],
  ['generation_config', { lang_to_id: { '<|en|>': 50259 } }],
  ['generation_config', { language: 'klingon' }],
  ['generation_config', { forced_decoder_ids: [[1, 7]] }],
])('%s.json with %j is refused by name, before the weights are read', async (file, settings) => {
  const folder = editedWhisper({ [file]: settings });
  rmSync(join(folder, 'model.safetensors'));
  await expect(loadModel(folder)).rejects.toThrow(FormatError);
  await expect(loadModel(folder)).rejects.toThrow(new RegExp(`^${file}\\.json.*: ${Object.keys(settings)[0]} is `));
});
