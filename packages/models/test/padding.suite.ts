import { compile, tensor } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { expectWithin, LLAMA, recorded, TINY } from './checkpoints.js';

const expected = recorded('padding');

/** What language models must give for padded batches on every device. */
export async function describePadding(device) {
  const ints = (rows) => tensor(rows, { dtype: 'int32', device });
  /** Here -1 is padding, and no token. */
  const padded = (rows) => [ints(rows), ints(rows).greaterEqual(0)];

  for (const [family, folder] of Object.entries({ gpt2: TINY, llama: LLAMA })) {
    const model = await loadModel(folder, { device });
    const expectAlone = async (logits, texts) => {
      for (const [row, text] of texts.entries()) {
        await expectWithin(logits.slice(row), await model.forward(ints([text]), { lastOnly: true }).data(), 1e-4);
      }
    };

    describe(`padded batches of ${family} on ${device.name}`, () => {
      test('padding on the left, the right or within gives the logits and states of transformers', async () => {
        const [ids, attentionMask] = [ints(expected.ids), ints(expected.mask)];
        const tokens = ints(expected.mask.flat().flatMap((isToken, place) => (isToken ? [place] : [])));
        const ofTokens = (x) => x.reshape([ids.size, -1]).take(tokens);
        const logits = model.forward(ids, { attentionMask });
        await expectWithin(ofTokens(logits).slice(null, [0, 8]), expected[family].logits, 1e-4);
        const states = model.forward(ids, { attentionMask, hiddenStates: true });
        await expectWithin(ofTokens(states), expected[family].states, 1e-4);
      });

      if (family === 'llama')
        test('padding adds nothing to a gradient', async () => {
          const gradientsOf = (ids, attentionMask) => {
            const loss = () => model.forward(ids, { attentionMask, lastOnly: true }).mean();
            const [, gradients] = model.valueAndGrad(loss);
            return [...gradients.values()][0];
          };
          const alone = gradientsOf(ints([[5, 6]]));
          await expectWithin(gradientsOf(...padded([[-1, 5, 6, -1]])), await alone.data(), 1e-5);
        });

      test('the rows of a cache go on from their own positions, to the end of the context', async () => {
        const end = Math.min(model.contextLength, 48);
        const long = Array.from({ length: end - 3 }, (_, i) => i + 1);
        const cache = model.createCache({ batch: 2, maxLength: end });
        const step = compile((ids, attentionMask) => model.forward(ids, { cache, attentionMask, lastOnly: true }));
        let texts = [[], []];
        for (const [rows, hasMask] of [
          [[long, [...Array(end - 5).fill(-1), 7, 8]], true],
          [[[9], [10]], false],
          [[[11], [12]], false],
          [
            [
              [-1, -1, 13, -1],
              [14, 15, 16, 17],
            ],
            true,
          ],
        ]) {
          const [ids, mask] = padded(rows);
          texts = texts.map((text, row) => [...text, ...rows[row].filter((id) => id >= 0)]);
          await expectAlone(step(ids, hasMask ? mask : null), texts);
        }
        expect(await cache.lengths().array()).toEqual([end, 8]);

        // A row that is full or finished sits a step out, and an emptied one starts a new text.
        await expectAlone(step(...padded([[-1], [18]])).slice([1, 2]), [[...texts[1], 18]]);
        await expect(step(...padded([[1], [-1]])).data()).rejects.toThrow(/KVCache overflow/);
        cache.truncate(ints([0, 8]));
        await expectAlone(step(ints([[19], [20]]), null), [[19], [...texts[1], 20]]);
        cache.dispose();
      });
    });
  }

  test(`a mask or a cache that does not match the ids is refused on ${device.name}`, async () => {
    const model = await loadModel(TINY, { device });
    const ids = ints([[1, 2]]);
    expect(() => model.forward(ids, { attentionMask: ints([[1, 1, 1]]) })).toThrow(/attentionMask must be \[1, 2\]/);
    expect(() => model.forward(ids, { cache: model.createCache({ batch: 2 }) })).toThrow(/cache has a batch of 2/);
    const cache = model.createCache();
    model.forward(ids, { cache });
    const additive = tensor([[0, -Infinity]], { device });
    await expect(model.forward(ids, { cache, attentionMask: additive }).data()).rejects.toThrow(/only ones and zeros/);
    cache.truncate(2);
    expect(await cache.lengths().array()).toEqual([2]);
  });
}
