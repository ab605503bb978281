import { ArgumentError } from '@tensorloom/core';
import { oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { EncoderModel } from '../model/encoder-model.js';
import { embed } from '../tasks/embedding/embed.js';
import { BATCH_RULES, type BatchOptions, mapGently, rowOf, runInBatches, tokenLimit } from './batches.js';
import { type Parts, readInputs, readOptions, type Texts } from './call.js';
import { Features, type Vectors } from './features.js';

/** Options of a `feature-extraction` pipeline. */
export interface FeatureExtractionOptions extends BatchOptions {
  /** How a text's states become one vector. Default: `'none'`, which gives the state of each token. */
  pooling?: 'none' | 'mean' | 'cls' | 'first_token' | 'eos' | 'last_token';
  /** Whether each vector is scaled to a length of 1. Default: `false`. */
  normalize?: boolean;
  /** Keeps only the signs of pooled vectors, eight to a byte. Default: `false`. */
  quantize?: boolean;
  /** Whether those bytes are signed, with 128 taken from each, or not. Default: `'binary'`, the first. */
  precision?: 'binary' | 'ubinary';
}

/** Gives `[texts, width]`, or without pooling `[texts, tokens, width]`, with zeros after the end of a shorter text. */
export interface FeatureExtractor {
  (texts: Texts, options?: FeatureExtractionOptions & { pooling?: 'none' }): Promise<Features<Vectors>>;
  (texts: Texts, options: FeatureExtractionOptions & { quantize?: false }): Promise<Vectors>;
  (texts: Texts, options: FeatureExtractionOptions): Promise<Vectors<Int8Array | Uint8Array>>;
}

const POOLINGS = { mean: 'mean', cls: 'cls', first_token: 'cls', eos: 'lastToken', last_token: 'lastToken' } as const;

export function create(parts: Parts<EncoderModel>): FeatureExtractor {
  const { task, model, tokenizer } = parts;
  const rules: Record<keyof FeatureExtractionOptions, Rule> = {
    ...BATCH_RULES,
    pooling: oneOf(['none', ...Object.keys(POOLINGS)]),
    normalize: RULES.flag,
    quantize: RULES.flag,
    precision: oneOf(['binary', 'ubinary']),
  };

  async function statesOf(texts: string[], options: FeatureExtractionOptions): Promise<Features<Vectors>> {
    const rows = await mapGently(texts, options, (text) => rowOf(parts, text));
    const longest = rows.reduce((most, { ids }) => Math.max(most, ids.length), 0);
    const data = new Float32Array(texts.length * longest * model.hiddenSize);
    for (const [row, states] of (await runInBatches(parts, rows, options)).entries()) {
      for (const [position, state] of states.entries()) {
        const length = options.normalize ? Math.max(Math.hypot(...state), 1e-12) : 1;
        data.set(
          state.map((value) => value / length),
          (row * longest + position) * model.hiddenSize,
        );
      }
    }
    return new Features(data, [texts.length, longest, model.hiddenSize]);
  }

  return (async (given: string | readonly string[], chosen?: FeatureExtractionOptions) => {
    const options = readOptions(task, chosen, rules);
    const { pooling = 'none', normalize = false, quantize, batch_size: batchSize, signal, onProgress } = options;
    const texts = readInputs(task, given, RULES.text);
    if (pooling === 'none') {
      if (quantize) throw new ArgumentError(`${task}: quantize needs a pooling, such as 'mean'`);
      return statesOf(texts, options);
    }
    const how = { pooling: POOLINGS[pooling], normalize, maxLength: tokenLimit(parts), batchSize, signal, onProgress };
    const vectors = await embed(model, tokenizer, texts, how);
    const dims = [...vectors.shape];
    const features: Vectors = new Features(
      (await vectors.data().finally(() => vectors.dispose())) as Float32Array,
      dims,
    );
    return quantize ? signsOf(task, features, options.precision === 'ubinary') : features;
  }) as FeatureExtractor;
}

/** A bit for each number, set if it is above 0. The first of eight is the highest of its byte. */
function signsOf(task: string, { data, dims: [count, width] }: Vectors, isUnsigned: boolean) {
  if (width % 8 !== 0) throw new ArgumentError(`${task}: quantize needs a width that 8 divides, but it is ${width}`);
  const bytes = new Uint8Array(data.length / 8);
  for (const [index, value] of data.entries()) if (value > 0) bytes[index >> 3] |= 128 >> (index & 7);
  return new Features(isUnsigned ? bytes : Int8Array.from(bytes, (byte) => byte - 128), [count, width / 8]);
}
