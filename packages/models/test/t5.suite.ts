import { type Device, scope, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { dequantize, quantize } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { collect, expectWithin, fixture, recorded } from './checkpoints.js';

/** The first is gated and has a head of its own, as Flan-T5. The second is as the original. */
export const TINY_T5S = ['tiny-t5', 'tiny-t5-tied'];

export function describeTinyT5(device: Device, names = TINY_T5S) {
  const ints = (values) => tensor(values, { dtype: 'int32', device });

  describe.each(names)(`%s on ${device.name}`, async (name) => {
    const model = await loadModel(fixture(name), { kind: 'seq2seq', device });
    const { ids, decoderIds, logits, padded, answers } = recorded(name);
    const forward = (options = {}) => model.forward(ints(ids), ints(decoderIds), options);

    test("gives transformers' logits", async () => {
      await expectWithin(scope(forward), logits, 1e-4);
    });

    test('does not see padding, by a mask or by lengths', async () => {
      const { right, anywhere } = padded;
      const last = (options) => scope(() => forward(options).slice(null, -1));
      await expectWithin(last({ attentionMask: ints(anywhere.mask) }), anywhere.lastLogits, 1e-4);
      await expectWithin(last({ keyLengths: ints(right.mask).sum(1) }), right.lastLogits, 1e-4);
    });

    test("writes transformers' tokens, and compiles nothing for a second call", async () => {
      const answer = (input) => collect(generate(model, input, { maxTokens: 20 }));
      for (const { ids, greedy } of answers) expect(await answer(ids)).toEqual(greedy);
      const { kernelsCompiled } = device.stats();
      expect(await answer(answers[0].ids)).toEqual(answers[0].greedy);
      expect(device.stats().kernelsCompiled).toBe(kernelsCompiled);
      expect(kernelsCompiled).toBeGreaterThan(0);
    });
  });
}

export function describeNarrowT5(device: Device) {
  const ints = (values) => tensor(values, { dtype: 'int32', device });

  describe.each(TINY_T5S)(`%s with narrow weights on ${device.name}`, (name) => {
    const load = (options = {}) => loadModel(fixture(name), { kind: 'seq2seq', device, ...options });
    const { ids, decoderIds, logits, answers } = recorded(name);
    const forward = (model) => scope(() => model.forward(ints(ids), ints(decoderIds)).cast('float32'));
    const answer = (model) => collect(generate(model, answers[2].ids, { maxTokens: 6 }));

    test('bfloat16 stays near float32', async () => {
      const model = await load({ dtype: 'bfloat16' });
      const expected = tensor(logits, { device });
      const error = forward(model).reshape([-1]).sub(expected).abs().mean().div(expected.abs().mean());
      expect(await error.item()).toBeLessThan(0.03);
      expect(await answer(model)).toEqual(answers[2].greedy.slice(0, 6));
    });

    test.each([8, 4] as const)('int%i computes what its rounded weights do', async (bits) => {
      const [packed, rounded] = [await load({ quantize: `int${bits}` }), await load()];
      for (const [key, weight] of rounded.parameters()) {
        if (weight.ndim !== 2 || key.includes('relative')) continue;
        const format = { bits: key.includes('.block.') ? bits : 8, groupSize: weight.shape[1] } as const;
        weight.assign(dequantize(quantize(weight, format)));
        expect(packed.stateDict().has(`${key}.codes`)).toBe(true);
      }
      await expectWithin(forward(packed), await forward(rounded).data(), 1e-4);
      expect(await answer(packed)).toEqual(await answer(rounded));
    });
  });
}
