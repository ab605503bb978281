import { cpu } from '@tensorloom/backend-cpu';
import { type Device, getDevice, registerBackend, scope, tensor } from '@tensorloom/core';
import { loadSafetensors } from '@tensorloom/io';
import { embed, generate, loadModel, loadTokenizer, type Seq2SeqModel } from '@tensorloom/models';
import { KVCache } from '@tensorloom/nn';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { bucketsOfOffsets } from '../src/families/t5/buckets.js';
import {
  collect,
  editedCheckpoint,
  editJson,
  expectWithin,
  fixture,
  freshDevice,
  recorded,
  refusal,
  renamed,
} from './checkpoints.js';
import { describeTinyT5, TINY_T5S } from './t5.suite.js';

registerBackend(cpu());
describeTinyT5(await getDevice('cpu'));

const T5 = fixture('tiny-t5');
const { answers, ids, decoderIds, logits, padded } = recorded('tiny-t5');
const [{ ids: input, greedy }] = answers;
const ints = (values) => tensor(values, { dtype: 'int32' });
const load = (folder = T5, options = {}) => loadModel(folder, { kind: 'seq2seq', ...options });

let device: Device;
let model: Seq2SeqModel;
beforeEach(async ({ task }) => {
  device = await freshDevice({ task });
  model = await load();
});
afterEach(() => vi.restoreAllMocks());

const run = (options = {}, given = input) => collect(generate(model, given, { maxTokens: 6, ...options }));

test.each(recorded('t5').buckets)(
  '$buckets buckets up to $maxDistance change where those of transformers do',
  (shape) => {
    const edges = (isDecoder) => {
      const before = bucketsOfOffsets(shape, 2047, isDecoder).slice(0, 2048).reverse();
      return [...before.keys()].filter((distance) => distance > 0 && before[distance] !== before[distance - 1]);
    };
    expect({ encoder: edges(false), decoder: edges(true) }).toEqual({ encoder: shape.encoder, decoder: shape.decoder });
  },
);

describe.each(TINY_T5S)('the folder of %s', (name) => {
  const { variants, steered, answers, ids, decoderIds } = recorded(name);

  test.each(variants)('is read with $settings', async ({ settings, lastLogits }) => {
    const variant = await load(await editedCheckpoint(settings, undefined, fixture(name)));
    await expectWithin(variant.forward(ints([ids[0]]), ints([decoderIds[0]])).slice(0, -1), lastLogits, 1e-4);
  });

  test.each(steered)('steers generate with $settings', async ({ settings, greedy }) => {
    const folder = await editedCheckpoint({}, undefined, fixture(name));
    editJson(folder, 'generation_config.json', settings);
    expect(await collect(generate(await load(folder), answers[0].ids))).toEqual(greedy);
  });

  test('has the names of stateDict()', async () => {
    const stored = await loadSafetensors(`${fixture(name)}/model.safetensors`);
    expect([...(await load(fixture(name))).stateDict().keys()].sort()).toEqual([...stored.tensors.keys()].sort());
  });
});

describe('loading', () => {
  const copied =
    (...names) =>
    (weights) =>
      new Map([...weights, ...names.map((name) => [name, weights.get('shared.weight')])]);

  test.each([
    ['three times', copied('encoder.embed_tokens.weight', 'decoder.embed_tokens.weight')],
    ["as the decoder's", (weights) => renamed(weights, (name) => name.replace('shared', 'decoder.embed_tokens'))],
    ['beside an unused bias', copied('decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight')],
  ])('takes an embedding that is stored %s', async (_, edit) => {
    const other = await load(await editedCheckpoint({}, edit, T5));
    await expectWithin(other.forward(ints(ids), ints(decoderIds)), logits, 1e-4);
  });

  test.each([
    [{ architectures: ['T5ForSequenceClassification'] }, /architectures is \["T5ForSequenceClassification"\]/],
    [{ feed_forward_proj: 'gated-tanh' }, /feed_forward_proj is "gated-tanh"/],
    [{ relative_attention_max_distance: 4 }, /must be above half of the 8 buckets/],
    [{ num_decoder_layers: 2 }, /do not match its config.json/],
    [{ is_decoder: true }, /is_decoder/],
  ])('refuses %j, and keeps nothing', async (settings, message) => {
    const folder = await editedCheckpoint(settings, undefined, T5);
    const { liveBytes } = device.stats();
    await expect(load(folder)).rejects.toMatchObject(refusal('FormatError', message));
    expect(device.stats().liveBytes).toBe(liveBytes);
  });

  test('refuses float16, and names the remedy', async () => {
    await expect(load(T5, { dtype: 'float16' })).rejects.toMatchObject(refusal('FormatError', /Use dtype 'bfloat16'/));
  });

  test('the tokenizer gives the ids of transformers', async () => {
    const tokenizer = await loadTokenizer(T5);
    for (const { text, ids } of answers) expect(tokenizer.encode(text)).toEqual(ids);
  });
});

test('a folder with only the encoder embeds as in sentence-transformers', async () => {
  const folder = fixture('tiny-t5-encoder');
  const { texts, vectors } = recorded('t5').sentences;
  const { liveBytes } = device.stats();
  const encoder = await loadModel(folder, { kind: 'encoder' });
  const embedded = await embed(encoder, await loadTokenizer(folder), texts);
  await expectWithin(embedded, vectors, 1e-4);
  for (const held of [embedded, encoder]) held.dispose();
  expect(device.stats().liveBytes).toBe(liveBytes);
  await expect(load(folder)).rejects.toMatchObject(refusal('FormatError', /of the kind 'encoder'/));
  await expect(loadModel(folder, { dtype: 'float16' })).rejects.toMatchObject(refusal('FormatError', /bfloat16/));
});

describe('forward', () => {
  test.each([
    [() => model.forward([input], ints([[0]])), 'ArgumentError', /ids must be an int32 tensor/],
    [() => model.forward(ints(ids), ints([[0]])), 'ShapeError', /the input is a batch of 2/],
    [
      () => model.forward(ints(ids), ints(decoderIds), { keyLengths: ints([1, 1, 1]) }),
      'ShapeError',
      /keyLengths \[3\] does not match the batch/,
    ],
    [() => model.forward(ints(ids), ints(decoderIds), { attentionMask: ints([[1]]) }), 'ShapeError', /attentionMask/],
    [() => model.encode(ints([Array(2049).fill(3)])), 'LimitError', /2049 positions .* context of 2048/],
  ])('refuses bad input (%#)', (call, name, message) => {
    expect(call).toThrow(expect.objectContaining(refusal(name, message)));
  });

  test('has a gradient for every weight', () => {
    const [, gradients] = model.valueAndGrad(() => model.forward(ints(ids), ints(decoderIds)).square().mean());
    expect([...gradients.keys()].sort()).toEqual([...model.parameters().keys()].sort());
  });

  test('the decoder of a padded batch goes on from its cache', async () => {
    const decoder = model.read(ints(ids), { attentionMask: ints(padded.anywhere.mask) });
    const cache = decoder.createCache({ batch: 2, maxLength: 20 });
    decoder.forward(ints(decoderIds).slice(null, [0, 9]), { cache });
    const last = decoder.forward(ints(decoderIds).slice(null, [9, null]), { cache, lastOnly: true });
    await expectWithin(last, padded.anywhere.lastLogits, 1e-4);
  });
});

describe('generate', () => {
  test('traces one step for all inputs and settings', async () => {
    const passes = vi.spyOn(KVCache, 'inLockstep');
    await run();
    // One pass reads the start token, and the other is the trace.
    expect(passes).toHaveBeenCalledTimes(2);
    expect(await run({ maxTokens: 20 }, answers[2].ids)).toEqual(answers[2].greedy);
    await run({ topK: 5, repetitionPenalty: 2 }, answers[1].ids);
    expect(passes).toHaveBeenCalledTimes(4);
  });

  test.each([{ cache: false }, { compile: false }, { processLogits: () => undefined }])(
    'gives the same with %o',
    async (options) => {
      expect(await run(options)).toEqual(greedy.slice(0, 6));
    },
  );

  test('an input past the first padded length gives what forward does', async () => {
    const long = Array.from({ length: 260 }, (_, at) => 3 + ((at * at) % 60));
    const written = await run({ stopTokens: [] }, long);
    const best = model.forward(ints([long]), ints([[0, ...written.slice(0, -1)]])).argMax(-1);
    expect([...(await best.data())]).toEqual(written);
  });

  test('loops that take turns keep their own inputs', async () => {
    const all = await Promise.all(answers.map(({ ids }) => run({ maxTokens: 20 }, ids)));
    expect(all).toEqual(answers.map(({ greedy }) => greedy));
  });

  test('samples by its seed, and heeds stop tokens and bans', async () => {
    const sample = (seed) => run({ temperature: 2, seed, stopTokens: [] });
    expect(await sample(1)).toEqual(await sample(1));
    expect(await sample(1)).not.toEqual(await sample(2));
    const { ids, greedy: written } = answers[2];
    expect(await run({ stopTokens: [written[3]] }, ids)).toEqual(written.slice(0, 3));
    expect(await run({ logitBias: { [greedy[0]]: -Infinity } })).not.toContain(greedy[0]);
  });

  test('writes at most 512 tokens unless it is told otherwise', async () => {
    const small = await load(fixture('tiny-t5-tied'));
    expect(await collect(generate(small, input, { stopTokens: [] }))).toHaveLength(512);
  });

  test('follows a change of a weight, and a layer of your own', async () => {
    await run();
    const norm = model.decoder.final_layer_norm;
    norm.weight.assign(norm.weight.neg());
    expect(await run()).toEqual(await run({ cache: false }));
    const forward = norm.forward.bind(norm);
    norm.forward = (x) => forward(x).neg();
    expect(await run()).toEqual(greedy.slice(0, 6));
  });

  test.each([
    [() => run({}, Array(2049).fill(3)), 'LimitError', /2049 tokens do not fit in the model's context of 2048/],
    [() => run({ maxTokens: 2048 }), 'LimitError', /writes at most 2047/],
    [() => run({}, []), 'ArgumentError', /empty/],
    [
      () => run({ cache: [new KVCache({ numKvHeads: 3, headDim: 8, maxLength: 9 })] }),
      'ArgumentError',
      /no cache of yours/,
    ],
    [() => run({ generationConfig: { num_beams: 4 } }), 'ArgumentError', /num_beams is 4/],
  ])('refuses bad input (%#)', async (call, name, message) => {
    await expect(call()).rejects.toMatchObject(refusal(name, message));
  });

  test('frees all, however it ends', async () => {
    const live = () => [device.stats().liveTensors, device.stats().liveBytes];
    const before = live();
    await run();
    for await (const _ of generate(model, input)) break;
    const controller = new AbortController();
    const aborting = run({ signal: controller.signal, onLogprobs: () => controller.abort() });
    await expect(aborting).rejects.toMatchObject({ name: 'AbortError' });
    await expect(run({ generationConfig: { num_beams: 4 } })).rejects.toThrow();
    scope(() => void model.forward(ints(ids), ints(decoderIds)));
    expect(live()).toEqual(before);

    const tokens = generate(model, input);
    await tokens.next();
    model.dispose();
    await expect(collect(tokens)).rejects.toMatchObject({ name: 'DisposedError' });
    expect(live()).toEqual([0, 0]);
  });
});
