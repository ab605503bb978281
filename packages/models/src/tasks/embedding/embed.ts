import { ArgumentError, CheckError, concat, keep, scope, type Tensor, tensor, zeros } from '@tensorloom/core';
import { checkRules, describe, isList, oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { EncoderModel } from '../../model/encoder-model.js';
import { requireInContext } from '../../model/inputs.js';
import type { Pooling } from '../../model/sentence-settings.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import { POOLS } from './pooling.js';

/** Options of {@link embed}. The first three default to the model's `sentenceSettings`. */
export interface EmbedOptions {
  pooling?: Pooling;
  /** Whether each vector is scaled to a length of 1, which makes a dot product a cosine. */
  normalize?: boolean;
  /** A longer text is cut to this many tokens, the special ones included. */
  maxLength?: number;
  /** How many texts go through the model at once. Default: 32. */
  batchSize?: number;
  /** Ends the work between two batches, by throwing the signal's reason. */
  signal?: AbortSignal;
}

const OPTIONS: Record<keyof EmbedOptions, Rule> = {
  pooling: oneOf(Object.keys(POOLS)),
  normalize: RULES.flag,
  maxLength: RULES.count,
  batchSize: RULES.count,
  signal: RULES.signal,
};

/**
 * A vector for each text, as sentence-transformers makes it: float32 `[texts, hiddenSize]`, or `[hiddenSize]` for a string.
 *
 * @example
 * const vectors = await embed(model, tokenizer, ['A cat sits outside', 'The kitten is in the garden']);
 * const cosines = vectors.matmul(vectors.transpose());
 */
export async function embed(
  model: EncoderModel,
  tokenizer: Tokenizer,
  texts: string | Iterable<string>,
  options: EmbedOptions = {},
): Promise<Tensor> {
  checkArguments(model, tokenizer, texts);
  checkRules('embed', options, OPTIONS);
  const { device, hiddenSize, sentenceSettings: usual } = model;
  const { pooling = usual.pooling, normalize = usual.normalize, maxLength = usual.maxLength } = options;
  const { batchSize = 32, signal } = options;
  requireInContext('embed', maxLength, model.contextLength);
  signal?.throwIfAborted();

  const rows = Array.from(typeof texts === 'string' ? [texts] : texts, (text, index) => {
    if (typeof text !== 'string') throw new ArgumentError(`embed: text ${index} is ${describe(text)}, not a string`);
    const ids = tokenizer.encode(usual.lowerCase ? text.toLowerCase() : text, { maxLength });
    if (ids.length === 0) throw new ArgumentError(`embed: text ${index} has no tokens`);
    return { index, ids };
  });
  if (rows.length === 0) return zeros([0, hiddenSize], { device });
  // Texts of like length share a batch, so that little is padding.
  rows.sort((a, b) => b.ids.length - a.ids.length);
  const places = new Int32Array(rows.length);
  for (const [place, { index }] of rows.entries()) places[index] = place;

  const parts: Tensor[] = [];
  try {
    for (let start = 0; start < rows.length; start += batchSize) {
      const batch = rows.slice(start, start + batchSize).map(({ ids }) => ids);
      const part = keep(scope(() => pooled(model, batch, pooling)));
      parts.push(part);
      await requireFinite(part);
      signal?.throwIfAborted();
    }
    return scope(() => {
      const vectors = concat(parts).take(tensor(places, { device }));
      const scaled = normalize
        ? vectors.div(vectors.square().sum(1, { keepDims: true }).sqrt().maximum(1e-12))
        : vectors;
      return typeof texts === 'string' ? scaled.squeeze(0) : scaled;
    });
  } finally {
    for (const part of parts) part.dispose();
  }
}

/** The first row is the longest. */
function pooled(model: EncoderModel, rows: readonly number[][], pooling: Pooling): Tensor {
  const { device } = model;
  const longest = rows[0].length;
  const padded = new Int32Array(rows.length * longest);
  for (const [row, ids] of rows.entries()) padded.set(ids, row * longest);
  const keyLengths = tensor(
    Int32Array.from(rows, (ids) => ids.length),
    { device },
  );
  const states = model.forward(tensor(padded, { shape: [rows.length, longest], device }), { keyLengths });
  // A view, as the first states are, would keep all the others alive.
  return POOLS[pooling](states.cast('float32'), keyLengths).add(0);
}

/** The read also keeps batches from piling up in the device's queue. */
async function requireFinite(vectors: Tensor): Promise<void> {
  const verdict = keep(vectors.hasNonFinite());
  if (await verdict.item().finally(() => verdict.dispose())) {
    throw new CheckError("embed: the model's states are NaN or infinite; its weights are damaged, or overflow");
  }
}

function checkArguments(model: EncoderModel, tokenizer: Tokenizer, texts: unknown): void {
  if (typeof model?.forward !== 'function' || !model.sentenceSettings) {
    throw new ArgumentError(
      `embed: expected an encoder such as BERT from \`await loadModel(id)\`, not ${describe(model)}`,
    );
  }
  if (typeof tokenizer?.encode !== 'function') {
    throw new ArgumentError(`embed: expected a tokenizer from \`await loadTokenizer(id)\`, not ${describe(tokenizer)}`);
  }
  if (typeof texts !== 'string' && !isList(texts)) {
    throw new ArgumentError(`embed: the texts must be a string or a list of strings, not ${describe(texts)}`);
  }
}
