import { tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { crossEntropy, dequantize, quantize } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { collect, expectWithin, fixture, recorded, renamed } from './checkpoints.js';

export const FAMILIES = ['mistral', 'qwen2', 'qwen3', 'qwen3-moe', 'qwen3-moe-stacked', 'gemma3', 'phi3'];

/** A family's tiny checkpoint, and what transformers computed with it. */
export const tinyOf = (family) => ({ folder: fixture(`tiny-${family}`), ...recorded(`tiny-${family}`) });

/** What Llama's relatives must give on every device. Their texts outgrow their windows. All tests but the first take `options`. */
export function describeFamilies(device, options = {}, families = FAMILIES) {
  describe.each(families)(`tiny %s on ${device.name}`, (family) => {
    const tiny = tinyOf(family);
    const load = (how) => loadModel(tiny.folder, { device, ...how });
    const ids = (rows) => tensor(rows, { dtype: 'int32', device });
    const lastLogits = (model) => model.forward(ids([tiny.text]), { lastOnly: true });
    const decode = (model, maxTokens) => collect(generate(model, tiny.prompt, { maxTokens, stopTokens: [] }));

    test('gives the logits and the greedy tokens of transformers', async () => {
      using model = await load();
      await expectWithin(model.forward(ids(tiny.batch)), tiny.batchLogits, 1e-4);
      expect(await decode(model, tiny.greedy.length)).toEqual(tiny.greedy);
    });

    test('has the parameters of transformers by name, and their gradients', options, async () => {
      const model = await load();
      const [inputs, targets] = [ids([tiny.text]), ids(tiny.text.slice(1))];
      const [, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(inputs).slice(0, [0, -1]), targets));
      const expected = renamed(new Map(Object.entries(tiny.gradientNorms)), (name) => name.replace(/^model\./, ''));
      expect([...model.stateDict().keys()].sort()).toEqual([...expected.keys()].sort());
      for (const [name, norm] of expected) {
        expect(Math.hypot(...(await gradients.get(name).data())), name).toBeCloseTo(norm, 3);
      }
    });

    test(
      'int8 packs each matrix but a router, and gives what the unpacked weights give, also when decoding',
      options,
      async () => {
        const [packed, unpacked] = [await load({ quantize: 'int8' }), await load()];
        for (const [name, weight] of unpacked.parameters()) {
          if (weight.ndim === 1 || name.endsWith('.gate.weight')) continue;
          expect(packed.stateDict().has(`${name}.codes`), name).toBe(true);
          const inputs = weight.shape.at(-1);
          const codes = quantize(weight.reshape([-1, inputs]), { bits: 8, groupSize: Math.min(inputs, 32) });
          weight.assign(dequantize(codes).reshape(weight.shape));
        }
        const expected = await lastLogits(unpacked).data();
        const ofPacking = Math.max(...expected.map((logit, id) => Math.abs(logit - tiny.lastLogits[id])));
        // Wasm rounds the rows of a thin packed product to 16 bits, and promises a tenth of the error of packing for that.
        await expectWithin(lastLogits(packed), expected, device.name === 'wasm' ? ofPacking / 10 : 2e-4);
        expect(await decode(packed, 3)).toEqual(await decode(unpacked, 3));
      },
    );

    test.each([['bfloat16', 8 * 5e-2], ...(family === 'gemma3' ? [] : [['float16', 5e-2]])])(
      '%s gives nearly the same',
      async (dtype, tolerance) => {
        const logits = lastLogits(await load({ dtype }));
        expect(logits.dtype).toBe(dtype);
        await expectWithin(logits, tiny.lastLogits, tolerance);
      },
    );
  });
}
