import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { wasm } from '@tensorloom/backend-wasm';
import { defaultDevice, getDevice, registerBackend } from '@tensorloom/core';
import { pipeline } from '@tensorloom/models';
import { expect, onTestFinished, test } from 'vitest';
import { BERT, editedCheckpoint, editJson, fixture, refusal, TINY } from './checkpoints.js';
import { open } from './pipeline.suite.js';
import { spoken, TINY_WHISPER } from './speech.js';

registerBackend(wasm({ threads: 1 }));
const SEQUENCE = fixture('tiny-bert-sequence');
const TEXTS = ['the loom', 'weft', 'the warp holds'];
const ONE_BY_ONE = { batch_size: 1 };

/** For each task, a folder and a call that takes more than one step. */
const CALLS = [
  ['text-generation', TINY, [TEXTS], { max_new_tokens: 3 }],
  ['text2text-generation', fixture('tiny-t5'), [TEXTS], { max_new_tokens: 3 }],
  ['text-classification', SEQUENCE, [TEXTS], ONE_BY_ONE],
  ['zero-shot-classification', SEQUENCE, [TEXTS, 'cloth'], ONE_BY_ONE],
  ['token-classification', fixture('tiny-bert-token'), [TEXTS], ONE_BY_ONE],
  ['question-answering', fixture('tiny-bert-span'), [TEXTS, TEXTS], ONE_BY_ONE],
  ['feature-extraction', BERT, [TEXTS], ONE_BY_ONE],
  ['feature-extraction', BERT, [TEXTS], { ...ONE_BY_ONE, pooling: 'mean' }],
  ['automatic-speech-recognition', TINY_WHISPER, [TEXTS.map(() => spoken(8000))], { max_new_tokens: 3 }],
];

test('it starts a registered backend if none is running', async () => {
  expect(defaultDevice).toThrow(/no default device/);
  expect((await open('text-classification', SEQUENCE)).model.device).toBe(defaultDevice());
});

test.for(CALLS)(
  '%s reports progress, can be aborted, and leaves no tensor',
  async ([task, folder, inputs, options]) => {
    const device = await getDevice('wasm');
    const live = () => device.stats().liveTensors;
    const before = live();
    const run = await pipeline(task, folder);
    const progress = [];
    const result = await run(...inputs, { ...options, onProgress: ({ done, total }) => progress.push([done, total]) });
    expect(progress).toEqual([1, 2, 3].map((done) => [done, 3]));

    const loaded = live();
    const controller = new AbortController();
    const onProgress = () => controller.abort(new Error('enough'));
    await expect(run(...inputs, { ...options, onProgress, signal: controller.signal })).rejects.toThrow('enough');
    await expect(run(...inputs, { topk: 1 })).rejects.toMatchObject(refusal('ArgumentError', /unknown option 'topk'/));
    await expect(run(5, ...inputs.slice(1))).rejects.toMatchObject(refusal('ArgumentError', /is 5/));
    expect(live()).toBe(loaded);

    const overlapping = [run(...inputs, options), run(...inputs, options)];
    const disposal = run.dispose();
    await expect(run(...inputs)).rejects.toMatchObject(refusal('DisposedError', /disposed/));
    expect(await Promise.all(overlapping)).toEqual([result, result]);
    await disposal;
    expect(live()).toBe(before);
  },
);

test.for([
  ['text-classification', BERT, /does not suit text-classification\. It suits feature-extraction$/],
  ['ner', SEQUENCE, /It suits text-classification, zero-shot-classification, feature-extraction$/],
  ['text-generation', fixture('tiny-t5'), /It suits text2text-generation/],
  ['feature-extraction', TINY_WHISPER, /It suits automatic-speech-recognition$/],
  ['asr', TINY, /It suits text-generation$/],
])('a model that does not suit %s is refused before its weights are read', async ([task, source, message]) => {
  const folder = await editedCheckpoint({}, undefined, source);
  rmSync(join(folder, 'model.safetensors'));
  await expect(pipeline(task, folder)).rejects.toMatchObject(refusal('FormatError', message));
});

test('zero-shot-classification does not guess which label is entailment', async () => {
  const folder = await editedCheckpoint({ id2label: { 0: 'bad', 1: 'fair', 2: 'good' } }, undefined, SEQUENCE);
  const message = /needs a label for entailment\. It suits text-classification/;
  await expect(pipeline('zero-shot-classification', folder)).rejects.toMatchObject(refusal('FormatError', message));
});

test.for([
  ['fill-mask', {}, /task must be one of text-generation/],
  ['toString', {}, /task must be one of/],
  ['ner', { dtype: 'q2' }, /dtype must be one of .*fp16/],
  ['ner', { session_options: {} }, /unknown option 'session_options'/],
])('%s with %j is refused', async ([task, options, message]) => {
  await expect(pipeline(task, SEQUENCE, options)).rejects.toMatchObject(refusal('ArgumentError', message));
});

test("it takes Transformers.js's names for devices and formats, and tells of its progress", async () => {
  const events = [];
  const options = { device: 'cpu', dtype: 'q4f16', revision: null, progress_callback: (event) => events.push(event) };
  const { model } = await open('text-generation', TINY, options);
  expect(model.device.name).toBe('wasm');
  expect(new Set([...model.stateDict().values()].map(({ dtype }) => dtype))).toEqual(new Set(['float16', 'uint32']));
  expect([...new Set(events.map(({ status }) => status))]).toEqual([
    'initiate',
    'download',
    'progress',
    'done',
    'ready',
  ]);
  expect(events.at(-3)).toMatchObject({ name: TINY, file: 'model.safetensors', progress: 100 });
  expect(events.at(-1)).toEqual({ status: 'ready', task: 'text-generation', model: TINY });
  await expect(pipeline('ner', SEQUENCE, { device: 'webgpu' })).rejects.toMatchObject(refusal('DeviceError', /webgpu/));
});

test('the id of an ONNX export gets the remedy', async () => {
  const server = createServer(({ url }, response) => {
    const file = join(BERT, url.split('/').at(-1));
    if (/(config|tokenizer)\.json$/.test(file) && existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const options = { endpoint: `http://127.0.0.1:${server.address().port}`, cache_dir: await editedCheckpoint({}) };
  const loading = pipeline('feature-extraction', 'Xenova/tiny', options);
  await expect(loading).rejects.toMatchObject(refusal('FormatError', /ONNX export.*made from/));
});

test("an adapter's folder without a tokenizer takes that of its base", async () => {
  const folder = await editedCheckpoint({}, undefined, fixture('tiny-llama'));
  const adapter = join(folder, 'adapter');
  cpSync(fixture('adapters/plain'), adapter, { recursive: true });
  editJson(adapter, 'adapter_config.json', { base_model_name_or_path: folder });
  const textOf = async (...how) => (await open('text-generation', ...how))('The loom', { max_new_tokens: 8 });
  expect(await textOf(adapter)).toEqual(await textOf(folder, { adapter }));
  expect(await textOf(adapter)).not.toEqual(await textOf(folder));
});
