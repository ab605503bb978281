import { ArgumentError, CheckError, concat, keep, scope, type Tensor, tensor, zeros } from '@tensorloom/core';
import { describe, isList } from '@tensorloom/core/toolkit';
import type { ClassifierModel } from '../../model/classifier-model.js';
import type { EncoderModel } from '../../model/encoder-model.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import { batchesOf, countSkipped, type Row } from './batches.js';
import { type EmbedOptions, type Settings, settle } from './options.js';
import { POOLS } from './pooling.js';

/**
 * A vector for each text, as sentence-transformers makes it: float32 `[texts, size]`, or `[size]` for a string. The size is
 * `hiddenSize`, unless the model's folder has a `Dense` module or the vectors are truncated.
 *
 * @example
 * const vectors = await embed(model, tokenizer, ['A cat sits outside', 'The kitten is in the garden']);
 * const cosines = vectors.matmul(vectors.transpose());
 */
export async function embed(
  model: EncoderModel | ClassifierModel,
  tokenizer: Tokenizer,
  texts: string | Iterable<string>,
  options: EmbedOptions = {},
): Promise<Tensor> {
  const encoder = encoderOf(model);
  const list = checkTexts(tokenizer, texts);
  const settings = settle(encoder, options);
  const { device, hiddenSize } = encoder;
  settings.signal?.throwIfAborted();
  if (list.length === 0) return scope(() => finished(encoder, zeros([0, hiddenSize], { device }), settings));

  const skipped = countSkipped(tokenizer, settings);
  const places = new Int32Array(list.length);
  const parts: Tensor[] = [];
  let placed = 0;
  let running: Promise<void> | undefined;
  try {
    for (const rows of batchesOf(tokenizer, list, settings)) {
      for (const { index } of rows) places[index] = placed++;
      const part = keep(scope(() => pooled(encoder, rows, skipped, settings)));
      parts.push(part);
      // The device has the next batch before the host waits for one, so it is never idle, and no more pile up.
      const earlier = running;
      running = requireFinite(part);
      running.catch(() => {});
      await earlier;
      settings.signal?.throwIfAborted();
    }
    await running;
    settings.signal?.throwIfAborted();
    return scope(() => {
      const inOrder = concat(parts).take(tensor(places, { device }), 0, { outOfRange: 'ignore' });
      const vectors = finished(encoder, inOrder, settings);
      return typeof texts === 'string' ? vectors.squeeze(0) : vectors;
    });
  } finally {
    await Promise.allSettled([running]);
    for (const part of parts) part.dispose();
  }
}

function pooled(model: EncoderModel, rows: readonly Row[], skipped: number, { pooling }: Settings): Tensor {
  const { device } = model;
  const longest = rows[0].ids.length;
  const padded = new Int32Array(rows.length * longest);
  for (const [row, { ids }] of rows.entries()) padded.set(ids, row * longest);
  const keyLengths = tensor(
    Int32Array.from(rows, ({ ids }) => ids.length),
    { device },
  );
  const states = model.forward(tensor(padded, { shape: [rows.length, longest], device }), { keyLengths });
  // A view, as the first states are, would keep all the others alive.
  return POOLS[pooling](states.slice(null, [skipped, null]).cast('float32'), keyLengths.sub(skipped)).add(0);
}

function finished(model: EncoderModel, pooled: Tensor, settings: Settings): Tensor {
  const { truncateDim, normalizesFirst, normalizesLast } = settings;
  let vectors = model.project?.(pooled) ?? pooled;
  if (normalizesFirst) vectors = normalized(vectors);
  if (truncateDim !== undefined && truncateDim < vectors.shape[1])
    vectors = vectors.slice(null, [0, truncateDim]).add(0);
  return normalizesLast ? normalized(vectors) : vectors;
}

function normalized(vectors: Tensor): Tensor {
  return vectors.div(vectors.square().sum(1, { keepDims: true }).sqrt().maximum(1e-12));
}

async function requireFinite(vectors: Tensor): Promise<void> {
  const verdict = keep(vectors.hasNonFinite());
  if (await verdict.item().finally(() => verdict.dispose())) {
    throw new CheckError("embed: the model's states are NaN or infinite; its weights are damaged, or overflow");
  }
}

function encoderOf(model: EncoderModel | ClassifierModel): EncoderModel {
  const { encoder = model } = Object(model) as Partial<ClassifierModel>;
  if (typeof encoder?.forward === 'function' && 'sentenceSettings' in encoder) return encoder;
  throw new ArgumentError(
    `embed: expected an encoder such as BERT from \`await loadModel(id)\`, not ${describe(model)}`,
  );
}

function checkTexts(tokenizer: Tokenizer, texts: string | Iterable<string>): string[] {
  if (typeof tokenizer?.encode !== 'function') {
    throw new ArgumentError(`embed: expected a tokenizer from \`await loadTokenizer(id)\`, not ${describe(tokenizer)}`);
  }
  if (typeof texts === 'string') return [texts];
  if (!isList(texts)) {
    throw new ArgumentError(`embed: the texts must be a string or a list of strings, not ${describe(texts)}`);
  }
  return Array.from(texts, (text, index) => {
    if (typeof text !== 'string') throw new ArgumentError(`embed: text ${index} is ${describe(text)}, not a string`);
    return text;
  });
}
