import { tensor } from '@tensorloom/core';
import { embed, loadModel, loadTokenizer } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { BERT, bert, expectWithin, loadPackedAndUnpacked } from './checkpoints.js';

/** What the tiny BERT must give on every device. */
export async function describeTinyBert(device) {
  const model = await loadModel(BERT, { device });
  const tokenizer = await loadTokenizer(BERT);
  const ints = (rows) => tensor(rows, { dtype: 'int32', device });

  describe(`tiny BERT on ${device.name}`, () => {
    test('a batch gives the states of transformers', async () => {
      const states = model.forward(ints(bert.ids));
      expect(states.shape).toEqual([3, 6, 32]);
      await expectWithin(states, bert.states, 1e-4);
    });

    test.each([
      ['attentionMask', bert.mask],
      ['keyLengths', bert.lengths],
    ])('padding by %s, with token types', async (option, values) => {
      const states = model.forward(ints(bert.ids), { [option]: ints(values), tokenTypeIds: ints(bert.types) });
      await expectWithin(states, bert.paddedStates, 1e-4);
    });

    test('a mask may be bool, and hide any token', async () => {
      const attentionMask = ints(bert.holes).cast('bool');
      await expectWithin(model.forward(ints(bert.ids), { attentionMask }), bert.statesWithHoles, 1e-4);
    });

    test.each([32, 2])('embeddings in batches of %i are those of sentence-transformers', async (batchSize) => {
      await expectWithin(await embed(model, tokenizer, bert.sentences, { batchSize }), bert.vectors, 5e-5);
    });

    test('float16 weights give nearly the same', async () => {
      const half = await loadModel(BERT, { device, dtype: 'float16' });
      await expectWithin(await embed(half, tokenizer, bert.sentences), bert.vectors, 5e-3);
    });

    test('int4 gives what its unpacked weights give', async () => {
      const [packed, unpacked] = await loadPackedAndUnpacked(BERT, 'int4', device);
      await expectWithin(packed.forward(ints(bert.ids)), await unpacked.forward(ints(bert.ids)).data(), 1e-4);
    });
  });
}
