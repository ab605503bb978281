import { ArgumentError, FormatError } from '@tensorloom/core';
import { checkRules, oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { EncoderModel } from '../../model/encoder-model.js';
import { requireInContext } from '../../model/inputs.js';
import type { Pooling } from '../../model/sentence-settings.js';
import { POOLS } from './pooling.js';

/** Options of {@link embed}. All but the last three default to the model's `sentenceSettings`. */
export interface EmbedOptions {
  /** A model that was not published for embedding needs it. */
  pooling?: Pooling;
  /** Whether each vector is scaled to a length of 1, which makes a dot product a cosine. */
  normalize?: boolean;
  /** A longer text is cut to this many tokens, the special ones and the prompt's included. */
  maxLength?: number;
  /** What is put before each text. `''` is no prompt. */
  prompt?: string;
  /** Picks the prompt from those of the model's folder, such as `'query'` or `'document'`. */
  promptName?: string;
  /** Keeps only this many of each vector's first numbers. They have a length of 1 only with `normalize: true`. */
  truncateDim?: number;
  /** The most texts that go through the model at once. Default: 32. */
  batchSize?: number;
  /** Ends the work between two batches, by throwing the signal's reason. */
  signal?: AbortSignal;
  /** Is called after each batch, with how many of the texts are done. */
  onProgress?: (progress: { done: number; total: number }) => void;
}

const OPTIONS: Record<keyof EmbedOptions, Rule> = {
  pooling: oneOf(Object.keys(POOLS)),
  normalize: RULES.flag,
  maxLength: RULES.count,
  prompt: RULES.text,
  promptName: RULES.text,
  truncateDim: RULES.count,
  batchSize: RULES.count,
  signal: RULES.signal,
  onProgress: RULES.callback,
};

/** The options of a call, with the model's settings for those that are absent. */
export function settle(model: EncoderModel, options: EmbedOptions) {
  const { sentenceSettings: usual, contextLength, device } = model;
  checkRules('embed', options, OPTIONS);
  if (usual.unsupported) throw new FormatError(`embed: the model's folder cannot be followed. ${usual.unsupported}`);
  if (usual.needsPooling && !options.pooling) {
    throw new ArgumentError(`embed: ${usual.needsPooling}. To pool its states anyway, pass pooling, such as 'mean'`);
  }
  const { pooling = usual.pooling, maxLength = usual.maxLength, truncateDim = usual.truncateDim } = options;
  const { normalize, batchSize = 32, signal, onProgress } = options;
  requireInContext('embed', maxLength, contextLength);
  return {
    pooling,
    maxLength,
    truncateDim,
    batchSize,
    signal,
    onProgress,
    isOnGpu: !['cpu', 'wasm'].includes(device.kind),
    prompt: promptOf(usual.prompts ?? {}, usual.promptName, options),
    includePrompt: usual.includePrompt ?? true,
    lowerCase: usual.lowerCase,
    // sentence-transformers runs a folder's Normalize module before it truncates, and its own option after.
    normalizesFirst: normalize === undefined && usual.normalize,
    normalizesLast: normalize === true,
  };
}

export type Settings = ReturnType<typeof settle>;

function promptOf(prompts: Readonly<Record<string, string>>, usualName: string | undefined, options: EmbedOptions) {
  if (options.prompt !== undefined && options.promptName !== undefined) {
    throw new ArgumentError('embed: give prompt or promptName, not both');
  }
  const { prompt, promptName = usualName } = options;
  if (prompt !== undefined || promptName === undefined) return prompt ?? '';
  if (Object.hasOwn(prompts, promptName)) return prompts[promptName];
  const known = Object.keys(prompts).join(', ') || 'none';
  throw new ArgumentError(`embed: the model has no prompt named ${JSON.stringify(promptName)}. It has ${known}`);
}
