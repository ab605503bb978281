import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { embed, loadModel, loadTokenizer } from '@tensorloom/models';
import { describe, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { expectWithin, recorded } from './checkpoints.js';

registerBackend(wasm({ threads: 2 }));
await init();

describe('published sentence models', THOROUGH, () => {
  // The first run downloads up to 471 MB.
  test.for(recorded('sentence-models').models)(
    '$id embeds as in Python',
    { timeout: 20 * 60_000 },
    async (published) => {
      const [model, tokenizer] = [await loadModel(published.id), await loadTokenizer(published.id)];
      await expectWithin(await embed(model, tokenizer, published.sentences), published.vectors, 1e-4);
      model.dispose();
    },
  );
});
