import { join } from 'node:path';
import { tensor } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { expectWithin, recorded } from './checkpoints.js';

export const expected = recorded('gguf');
export const FOLDER = join(import.meta.dirname, 'fixtures/gguf');
export const ggufPath = (name) => join(FOLDER, `${name}.gguf`);

/** Those of the last position. All are computed, since Wasm rounds the input of a packed product of few rows. */
export const logitsOf = (model) =>
  model.forward(tensor([expected.prompt], { dtype: 'int32', device: model.device })).slice(0, -1);

/** The logits must be those of transformers for the weights that Python unpacks. */
export async function expectLogits(name, device) {
  const model = await loadModel(ggufPath(name), { device });
  await expectWithin(logitsOf(model), expected.logits[name], 1e-4);
  model.dispose();
}
