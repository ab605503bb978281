import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { embed, loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { expectWithin } from './checkpoints.js';
import { describeEncoders, ENCODERS, folderOf } from './encoders.suite.js';
import { SENTENCE, sentence, testSentences, tokenizer } from './sentences.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
const [device, baseline] = [await getDevice('webgpu'), await getDevice('webgpu-baseline')];
const { sentences, cases } = sentence;

describeEncoders(device);
testSentences(device, cases.slice(0, 1));

/** Embeds the same texts often enough for a plan to be made. Gives the dispatches of each call. */
async function repeat(model, expected, options) {
  const counts = [];
  for (let call = 0; call < 4; call++) {
    const { dispatches, liveTensors, liveBytes } = device.stats();
    const vectors = await embed(model, tokenizer, sentences, options);
    counts.push(device.stats().dispatches - dispatches);
    await expectWithin(vectors, expected, 1e-4);
    vectors.dispose();
    expect(device.stats().liveTensors).toBeLessThanOrEqual(liveTensors);
    expect(device.stats().liveBytes).toBeLessThanOrEqual(liveBytes);
  }
  return counts;
}

test("a batch that recurs is compiled, and follows the weights and a user's own code", async () => {
  const model = await loadModel(SENTENCE, { device });
  const { vectors } = cases[0];
  const counts = await repeat(model, vectors);
  expect(counts[3]).toBeLessThan(0.75 * counts[0]);

  const dense = model['3_Dense'];
  dense.linear.weight.assign(dense.linear.weight.neg());
  const negated = vectors.map((value) => -value);
  await expectWithin(await embed(model, tokenizer, sentences), negated, 1e-4);

  const forward = dense.forward.bind(dense);
  let sign = 1;
  dense.forward = (x) => forward(x).mul(sign);
  await expectWithin(await embed(model, tokenizer, sentences), negated, 1e-4);
  sign = -1;
  await expectWithin(await embed(model, tokenizer, sentences), vectors, 1e-4);
});

describe('when thorough,', THOROUGH, () => {
  describeEncoders(baseline);
  testSentences(device, cases.slice(1));
  test.each(ENCODERS)('%s embeds the same when it is compiled', async (family) => {
    const model = await loadModel(await folderOf(family), { device });
    const options = { pooling: 'mean', maxLength: 24 };
    const counts = await repeat(
      model,
      [...(await (await embed(model, tokenizer, sentences, options)).data())],
      options,
    );
    expect(counts[3]).toBeLessThan(counts[0]);
  });
});
