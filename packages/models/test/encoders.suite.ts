import { scope, tensor } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { editedCheckpoint, expectWithin, fixture, recorded } from './checkpoints.js';

export const ENCODERS = ['bert', 'distilbert', 'roberta', 'xlm-roberta', 'mpnet', 'modernbert'];
export const encoders = recorded('encoders');

/** A family's tiny checkpoint with a head. Most are made from its sequence classifier and the recorded weights of the head. */
export async function folderOf(family, head = 'sequence', device = undefined) {
  const { config, weights } = encoders[family][head];
  if (!weights) return fixture(`tiny-${family}-${head}`);
  const withHead = (stored) =>
    new Map([
      ...[...stored].filter(([name]) => !name.startsWith('classifier.')),
      ...Object.entries(weights).map(([name, values]) => [name, tensor(values, { device })]),
    ]);
  return editedCheckpoint(config, withHead, fixture(`tiny-${family}-sequence`), device);
}

/** Runs a recorded batch, and gives the outputs at its tokens. `padding` names the option that tells of the rest. */
export function outputsOf(model, batch, padding = 'attentionMask') {
  const ints = (rows) => tensor(rows, { dtype: 'int32', device: model.device });
  const mask = batch.attention_mask;
  return scope(() => {
    const outputs = model.forward(ints(batch.input_ids), {
      [padding]: ints(padding === 'keyLengths' ? mask.map((row) => row.filter(Boolean).length) : mask),
      tokenTypeIds: ints(batch.token_type_ids ?? mask.map((row) => row.map(() => 0))),
    });
    if (outputs.ndim === 2) return outputs;
    const tokens = mask.flat().flatMap((isToken, place) => (isToken ? [place] : []));
    return outputs.reshape([-1, outputs.shape[2]]).take(ints(tokens));
  });
}

/** What each family of encoders must give on every device. */
export function describeEncoders(device) {
  describe.each(ENCODERS)(`tiny %s on ${device.name}`, (family) => {
    const expected = encoders[family];

    test('gives the states of transformers, with padding on either side and a pad id in the text', async () => {
      const model = await loadModel(await folderOf(family), { kind: 'encoder', device });
      await expectWithin(outputsOf(model, expected.right), expected.states, 1e-4);
      await expectWithin(outputsOf(model, expected.right, 'keyLengths'), expected.states, 1e-4);
      await expectWithin(outputsOf(model, expected.left), expected.leftStates, 1e-4);
    });

    test.each(['sequence', 'token', 'span'])('its %s head gives the logits of transformers', async (head) => {
      const model = await loadModel(await folderOf(family, head, device), { device });
      expect(model.head).toBe(head);
      for (const padding of ['attentionMask', 'keyLengths']) {
        await expectWithin(outputsOf(model, expected.right, padding), expected[head].logits, 1e-4);
      }
    });

    test('takes a text of contextLength, and no longer one', async () => {
      const model = await loadModel(await folderOf(family), { kind: 'encoder', device });
      const ids = tensor(expected.full, { dtype: 'int32', device });
      expect(model.contextLength).toBe(ids.size);
      await expectWithin(model.forward(ids).slice(0, null, 0), expected.fullStates, 1e-4);
      const longer = tensor([[...expected.full[0], 5]], { dtype: 'int32', device });
      expect(() => model.forward(longer)).toThrow(/do not fit/);
    });
  });
}
