import type { PagedSizes } from '@tensorloom/nn';

// A compiled step serves one combination of sizes, so each size is rounded up to one of a few.

const FEWEST_RAGGED_TOKENS = 16;
/** Attention skips what a sequence does not have, so a table that is too wide costs little, and each is this many times the last. */
const WIDTH_FACTOR = 4;
const NARROWEST_TOKENS = 1024;
/** A step with less than this share of its bucket does better to leave its last tokens to the next. */
const LEAST_FILL = 0.75;

/** What bounds a step. */
export interface StepLimits {
  readonly maxSequences: number;
  /** The most tokens in a step. It is a power of two. */
  readonly stepTokens: number;
  /** The most positions in one sequence. */
  readonly maxLength: number;
  readonly pageSize: number;
}

export const ceilPowerOfTwo = (size: number) => 2 ** Math.ceil(Math.log2(size));

/** The padded sizes of a step, given its real ones and the length of its longest sequence. */
export function bucketOf(tokens: number, sequences: number, longest: number, limits: StepLimits): PagedSizes {
  const { maxSequences, maxLength, pageSize } = limits;
  let positions = NARROWEST_TOKENS;
  while (positions < longest) positions *= WIDTH_FACTOR;
  const width = Math.ceil(Math.min(positions, maxLength) / pageSize);
  if (tokens === sequences) {
    const rows = Math.min(ceilPowerOfTwo(sequences), maxSequences);
    return { tokens: rows, sequences: rows, width };
  }
  // Beside a prompt, a spare sequence costs only its row of logits.
  const rows = sequences === 1 ? 1 : maxSequences;
  return { tokens: Math.max(FEWEST_RAGGED_TOKENS, ceilPowerOfTwo(tokens)), sequences: rows, width };
}

/** How many of `count` more tokens to add to a step that has `tokens`, if nothing can follow them to fill its bucket. */
export function trimToBucket(tokens: number, count: number): number {
  const bucket = ceilPowerOfTwo(tokens + count);
  const isWasteful = bucket > FEWEST_RAGGED_TOKENS && tokens + count < LEAST_FILL * bucket;
  return isWasteful && bucket / 2 > tokens ? bucket / 2 - tokens : count;
}
