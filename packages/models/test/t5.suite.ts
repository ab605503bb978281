import { type Device, scope, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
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
