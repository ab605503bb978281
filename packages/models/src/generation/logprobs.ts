import { concat, type Tensor } from '@tensorloom/core';
import type { TokenLogprobs } from './options.js';
import { idsOf, UNCHECKED } from './sampler.js';

/**
 * For each row of logits and its choice: the token's log-probability, those of the likeliest tokens, and these tokens' ids. The ids
 * travel as floats, which hold any below 2^24 exactly, so that one read brings all.
 */
export function logprobsOf(logits: Tensor, choices: Tensor, alternatives: number): Tensor {
  const all = logits.cast('float32').logSoftmax();
  const chosen = all.takeAlongAxis(idsOf(choices), 1, UNCHECKED);
  if (alternatives === 0) return chosen;
  const { values, indices } = all.topK(alternatives);
  return concat([chosen, values, indices.cast('float32')], 1);
}

/** What one row of `logprobsOf` says, with the first `alternatives` of its likeliest tokens. */
export function parseLogprobs(id: number, [logprob, ...rest]: Iterable<number>, alternatives: number): TokenLogprobs {
  const top = rest.slice(0, alternatives).map((each, rank) => ({ id: rest[rest.length / 2 + rank], logprob: each }));
  return { id, logprob, top };
}
