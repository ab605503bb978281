import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wasm } from '@tensorloom/backend-wasm';
import { compile, init, randint, registerBackend, tensor } from '@tensorloom/core';
import {
  chat,
  checkpointBlocks,
  Engine,
  generate,
  labelChat,
  loadAdapter,
  loadModel,
  loadTokenizer,
  nextTokenLoss,
} from '@tensorloom/models';
import { applyLora, crossEntropy, mergeLora } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { collect, editedCheckpoint, expectWithin, LLAMA, loadPackedAndUnpacked, refusal, TINY } from './checkpoints.js';
import { adapted, distance, lossesOf, runs, testFollowsPeft } from './fine-tuning.suite.js';
import { fixture, folders, someLogits } from './steering.suite.js';

registerBackend(wasm());
const device = await init();
const PLAIN = fixture('adapters', 'plain');
const ints = (rows) => tensor(rows, { dtype: 'int32' });

for (const [index, run] of runs.entries()) testFollowsPeft(device, run, index !== 1);

test.each([runs[0], runs[2]])(
  'over the packed weights of $base, they are the steps over the same weights in floats',
  async (run) => {
    const short = { ...run, losses: run.losses.slice(0, 4) };
    const models = await loadPackedAndUnpacked(run.base === 'tiny-gpt2' ? TINY : LLAMA, 'int4', device);
    const losses = [];
    for (const model of models)
      losses.push(await lossesOf(await loadAdapter(model, fixture(run.adapter)), short, false));
    expect(distance(losses[0], losses[1])).toBeLessThan(1e-3);
    const before = await someLogits(models[0]).data();
    await expectWithin(someLogits(mergeLora(models[0])), [...before], 1e-4);
  },
);

test('a model that has written before writes as its adapter says, through generate, an Engine and chat', async () => {
  const [model, merged, tokenizer] = [
    await loadModel(LLAMA),
    await loadModel(LLAMA, { adapter: PLAIN }),
    await loadTokenizer(LLAMA),
  ];
  const options = { maxTokens: 10, stopTokens: [], temperature: 0 };
  const written = async (source, engine) => [
    await collect(generate(source, folders.prompt, options)),
    await collect(engine.generate(folders.prompt, options)),
    (await chat(source, tokenizer, [{ role: 'user', content: 'Weave' }], options).result).text,
  ];
  const engine = new Engine(model);
  const [before, expected] = [await written(model, engine), await written(merged, new Engine(merged))];
  expect(expected[0]).not.toEqual(before[0]);
  expect(await written(await loadAdapter(model, PLAIN), engine)).toEqual(expected);
  expect(await written(mergeLora(model), engine)).toEqual(expected);
});

test('checkpointBlocks holds less, in a function that was compiled before', async () => {
  const model = applyLora(await loadModel(LLAMA));
  const step = compile((ids) => model.valueAndGrad(() => model.forward(ids, { hiddenStates: true }).square().mean()));
  const peak = () => Number(/(\d+) bytes live/.exec(step.explain(randint(0, 100, [8, 32])))[1]);
  const whole = peak();
  checkpointBlocks(model);
  expect(peak()).toBeLessThan(0.8 * whole);
});

test("nextTokenLoss has a family's own head, and learns nothing of padding", async () => {
  const model = await loadModel(fixture('tiny-gemma3'));
  const row = [5, 9, 14, 3];
  const expected = await crossEntropy(model.forward(ints([row])).slice(0, [0, 3]), ints(row.slice(1))).data();
  const [ids, attentionMask] = [
    ints([
      [7, 7, ...row],
      [...row, 7, 7],
    ]),
    ints([
      [0, 0, 1, 1, 1, 1],
      [1, 1, 1, 1, 0, 0],
    ]),
  ];
  await expectWithin(nextTokenLoss(model, ids, { attentionMask }), [...expected], 1e-5);
  expect(nextTokenLoss(model, ids, { reduction: 'none' }).shape).toEqual([2, 5]);
});

test('loadAdapter refuses what it cannot keep apart, and changes nothing', async () => {
  const model = await loadModel(LLAMA);
  await expect(loadAdapter(model, fixture('adapters', 'embedding'))).rejects.toMatchObject(
    refusal('FormatError', /Merge it/),
  );
  await expect(loadAdapter(model, fixture('adapters', 'dora'))).rejects.toMatchObject(
    refusal('FormatError', /use_dora/),
  );
  await expect(loadAdapter(model, fixture('fresh-adapter'))).rejects.toThrow(/no linear layer of the model/);
  expect(model.trainableParameters().size).toBe(model.parameters().size);
  await expect(loadAdapter(await adapted(runs[0]), PLAIN)).rejects.toThrow(/has LoRA already/);
});

describe('labelChat', () => {
  const turns = ['Warp?', 'Long.', 'Weft?', 'Across.'].map((content, i) => ({
    role: i % 2 ? 'assistant' : 'user',
    content,
  }));
  async function withTemplate(content) {
    const folder = await editedCheckpoint({}, null, LLAMA);
    const template = `{% for m in messages %}{{ m.role }}:\n{{ ${content} }}{{ eos_token }}\n{% endfor %}{% if add_generation_prompt %}assistant:\n{% endif %}`;
    writeFileSync(join(folder, 'chat_template.jinja'), template);
    const tokenizer = await loadTokenizer(folder);
    const end = tokenizer.tokenOf(tokenizer.specialIds.eos);
    const learnt = (messages) =>
      labelChat(tokenizer, messages).map(({ labels }) => tokenizer.decode(labels.filter((id) => id >= 0)));
    return { tokenizer, end, learnt };
  }

  test("only the assistant's turns are learnt, each with the token that ends it", async () => {
    const { tokenizer, end, learnt } = await withTemplate('m.content');
    expect(learnt([...turns, turns[0]])).toEqual([`Long.${end}Across.${end}`]);
    const [{ ids }] = labelChat(tokenizer, [{ role: 'user', content: end }, turns[1]]);
    expect(ids.filter((id) => id === tokenizer.specialIds.eos)).toHaveLength(2);
    expect(() => learnt([turns[0]])).toThrow(/nothing to learn/);
  });

  test('a turn of weight 0 is read but not learnt, and other weights than 0 and 1 are refused', async () => {
    const { tokenizer, end, learnt } = await withTemplate('m.content');
    const weighed = (...weights) => turns.map((turn, i) => ({ ...turn, weight: weights[i] }));
    expect(learnt(weighed(0, 0, null, 1))).toEqual([`Across.${end}`]);
    expect(labelChat(tokenizer, weighed(0, 0))[0].ids).toEqual(labelChat(tokenizer, turns)[0].ids);
    expect(learnt(weighed(0, null, 0, 0))).toEqual([`Long.${end}`]);
    expect(() => learnt(weighed(0, 0, 0, 0))).toThrow(/nothing to learn/);
    for (const bad of [0.5, 2, '0', false]) expect(() => learnt(weighed(0, bad))).toThrow(/message 1 .* 0 or 1/);
    expect(() => learnt(weighed(1))).toThrow(/only the assistant's turns/);
  });

  test('a template that rewrites earlier turns gives a row for each reply', async () => {
    const { end, learnt } = await withTemplate("('Hm. ' if loop.last and m.role == 'assistant' else '') + m.content");
    expect(learnt(turns)).toEqual([`Hm. Long.${end}`, `Hm. Across.${end}`]);
  });
});
