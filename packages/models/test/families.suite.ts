import { tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { collect, expectWithin, fixture, recorded } from './checkpoints.js';

export const FAMILIES = ['mistral', 'qwen2', 'qwen3', 'qwen3-moe', 'gemma3', 'phi3'];

/** A family's tiny checkpoint, and what transformers computed with it. */
export const tinyOf = (family) => ({ folder: fixture(`tiny-${family}`), ...recorded(`tiny-${family}`) });

/** What Llama's relatives must give on every device. Each has a window that its texts outgrow. */
export function describeFamilies(device, families = FAMILIES) {
  describe.each(families)(`tiny %s on ${device.name}`, (family) => {
    const tiny = tinyOf(family);

    test('gives the logits and the greedy tokens of transformers', async () => {
      using model = await loadModel(tiny.folder, { device });
      await expectWithin(model.forward(tensor(tiny.batch, { dtype: 'int32', device })), tiny.batchLogits, 1e-4);
      const tokens = generate(model, tiny.prompt, { maxTokens: tiny.greedy.length, stopTokens: [] });
      expect(await collect(tokens)).toEqual(tiny.greedy);
    });
  });
}
