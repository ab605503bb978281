import { compile, scope, tensor } from '@tensorloom/core';
import { checkpointBlocks, loadAdapter, loadModel, nextTokenLoss } from '@tensorloom/models';
import { AdamW, accumulateGradients, clipByGlobalNorm } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { recorded } from './checkpoints.js';
import { fixture } from './steering.suite.js';

export const { lr, maxNorm, runs } = recorded('fine-tuning');

/** The losses of PEFT's steps, taken by us. `inParts` compiles, checkpoints, accumulates and cuts the logits in chunks. */
export async function lossesOf(model, run, inParts) {
  const { device } = model;
  const optimizer = new AdamW(checkpointBlocks(model, inParts).trainableParameters(), { lr });
  const batches = inParts
    ? [
        [0, 2],
        [2, 4],
      ]
    : [[0, 4]];
  const weights = batches.map(
    (rows) => run.labels.slice(...rows).flatMap((row) => row.slice(1).filter((id) => id >= 0)).length,
  );
  const pass = (ids, labels) =>
    model.valueAndGrad(() => nextTokenLoss(model, ids, { labels, chunkSize: inParts ? 9 : undefined }));
  const chosen = inParts ? compile(pass) : pass;
  const ofRows = (rows) =>
    chosen(...[run.ids, run.labels].map((all) => tensor(all.slice(...rows), { dtype: 'int32', device })));
  const losses = [];
  for (const _ of run.losses) {
    const [loss] = scope(() => {
      const [mean, gradients] = accumulateGradients(batches, ofRows, { weights });
      optimizer.step(clipByGlobalNorm(gradients, maxNorm));
      return [mean.item()];
    });
    losses.push(await loss);
  }
  return losses;
}

export const adapted = async ({ base, adapter }, options = {}) =>
  loadAdapter(await loadModel(fixture(base), options), fixture(adapter));

export const distance = (one, other) => Math.max(...one.map((value, index) => Math.abs(value - other[index])));

export function testFollowsPeft(device, run, inParts) {
  test(`LoRA steps follow PEFT's losses from "${run.adapter}"${inParts ? ', in parts' : ''}`, async () => {
    const losses = await lossesOf(await adapted(run, { device }), run, inParts);
    expect(distance(losses, run.losses)).toBeLessThan(1e-3);
  });
}
