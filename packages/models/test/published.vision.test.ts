import { wasm } from '@tensorloom/backend-wasm';
import { registerBackend } from '@tensorloom/core';
import { expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { recorded } from './checkpoints.js';
import { imagePath } from './images.js';
import { fromHub, TIMEOUT } from './published.suite.js';
import { expectLabels, expectOutputs, openTask } from './vision.suite.js';

registerBackend(wasm());

const cosine = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0) / Math.hypot(...a) / Math.hypot(...b);

for (const [id, expected] of Object.entries(recorded('vision-published').models)) {
  const options = { ...(id.includes('vit-base') && THOROUGH), timeout: TIMEOUT };
  test(`${id} gives transformers' outputs, from pixels and from a JPEG file`, options, async (context) => {
    const { image, labels, pooledFeatures } = expected;
    const run = await fromHub(openTask(labels ? 'image-classification' : 'image-feature-extraction', id), context);
    await expectOutputs(run.model, expected, 1e-3);
    // The two decoders round a few pixels otherwise.
    if (labels) return expectLabels(await run(imagePath(image), { top_k: 2 }), labels.slice(0, 2), 0.02);
    const { data } = await run(imagePath(image), { pool: true });
    const { step, values } = pooledFeatures;
    expect(
      cosine(
        values,
        values.map((_, index) => data[index * step]),
      ),
    ).toBeGreaterThan(0.999);
  });
}
