// Prints what each quantisation costs in quality, for the tables in docs/guides/models.md.
//
//     npm run build && node packages/models/scripts/measure-quantization.js

import { readFileSync } from 'node:fs';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend, scope, tensor } from '@tensorloom/core';
import { embed, loadModel, loadTokenizer } from '@tensorloom/models';

const LANGUAGE_MODELS = ['openai-community/gpt2', 'HuggingFaceTB/SmolLM2-135M-Instruct'];
const ENCODER = 'sentence-transformers/all-MiniLM-L6-v2';
const TEXT = readFileSync(new URL('weaving.txt', import.meta.url), 'utf8');
/** The text goes through a cache in parts, to keep the logits small. */
const PART = 128;

registerBackend(webgpu());
registerBackend(wasm());
const device = await init();
console.log(`On ${device.name} (${device.info.adapter})`);

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Runs `measure` on the model in floats and in each quantisation, and prints how `compare` rates each against the first. */
async function report(id, measure, compare) {
  let reference;
  for (const quantize of [undefined, 'int8', 'int4']) {
    const before = device.stats().liveBytes;
    const model = await loadModel(id, { quantize });
    const megabytes = (device.stats().liveBytes - before) / 1e6;
    const result = await measure(model);
    model.dispose();
    reference ??= result;
    console.log(`  ${quantize ?? 'float32'}: ${megabytes.toFixed(0)} MB, ${compare(result, reference)}`);
  }
}

/** For each token but the first, its log-probability given all before it, and the token that the model liked best. */
async function predict(model, ids) {
  const cache = model.createCache({ maxLength: ids.length });
  const [scores, favourites] = [[], []];
  for (let start = 0; start < ids.length - 1; start += PART) {
    const part = ids.slice(start, start + PART + 1);
    const results = scope(() => {
      const logits = model.forward(tensor([part.slice(0, -1)], { dtype: 'int32' }), { cache });
      const targets = tensor([part.slice(1)], { dtype: 'int32' }).unsqueeze(2);
      return [logits.logSoftmax().takeAlongAxis(targets, 2), logits.argMax(2)];
    });
    scores.push(...(await results[0].data()));
    favourites.push(...(await results[1].data()));
    for (const result of results) result.dispose();
  }
  cache.dispose();
  return { scores, favourites };
}

for (const id of LANGUAGE_MODELS) {
  const ids = (await loadTokenizer(id)).encode(TEXT);
  console.log(`${id}, ${ids.length} tokens`);
  await report(
    id,
    (model) => predict(model, ids),
    ({ scores, favourites }, reference) => {
      const agreement = mean(favourites.map((token, i) => Number(token === reference.favourites[i])));
      return `perplexity ${Math.exp(-mean(scores)).toFixed(2)}, same top token ${(100 * agreement).toFixed(1)}%`;
    },
  );
}

const sentences = TEXT.trim().split(/(?<=\."?)\s+/);
const tokenizer = await loadTokenizer(ENCODER);
console.log(`${ENCODER}, ${sentences.length} sentences`);
await report(
  ENCODER,
  async (model) => {
    const vectors = await embed(model, tokenizer, sentences, { normalize: true });
    return vectors.array().finally(() => vectors.dispose());
  },
  (vectors, reference) => {
    const cosines = vectors.map((vector, row) => vector.reduce((sum, x, i) => sum + x * reference[row][i], 0));
    return `mean cosine ${mean(cosines).toFixed(5)}, least ${Math.min(...cosines).toFixed(5)}`;
  },
);
await device.dispose();
