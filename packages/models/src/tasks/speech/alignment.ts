import { scope, stack, type Tensor, tensor, where } from '@tensorloom/core';
import type { Config } from '../../model/config.js';
import { readFloats } from './read.js';
import { FRAMES_PER_TIME } from './segments.js';
import type { Alignment, SpeechDecoder } from './speech-model.js';

/** The frames of a window between which something is said. */
export interface Span {
  start: number;
  end: number;
}

/** Published models have 7, and the filter's memory grows with it. */
const MAX_FILTER_WIDTH = 63;

/**
 * Reads `alignment_heads` of `generation_config.json`. A distilled model often keeps those of its teacher, which it does not
 * have. It is then a model without alignment, and still transcribes.
 */
export function readAlignment(
  heads: unknown,
  config: Config,
  decoder: { layers: number; heads: number },
): Alignment | undefined {
  const isBelow = (value: unknown, count: number) =>
    typeof value === 'number' && value >>> 0 === value && value < count;
  const isHead = (pair: unknown) =>
    Array.isArray(pair) && pair.length === 2 && isBelow(pair[0], decoder.layers) && isBelow(pair[1], decoder.heads);
  if (!Array.isArray(heads) || heads.length === 0 || !heads.every(isHead)) return undefined;
  const filterWidth = config.size('median_filter_width', 7, MAX_FILTER_WIDTH);
  if (filterWidth % 2 === 0) config.refuse('median_filter_width', 'it must be odd');
  return { heads, filterWidth };
}

interface Decoded {
  prompt: readonly number[];
  tokens: readonly number[];
  ended: boolean;
  /** How many frames of the window have sound. */
  frames: number;
}

/** When each token is said. It ends where the model, having read it, starts to listen for the next. */
export async function alignTokens(
  decoder: SpeechDecoder,
  { heads, filterWidth }: Alignment,
  { prompt, tokens, ended, frames }: Decoded,
): Promise<Span[]> {
  // A text that ran out of room never had its last token read.
  const read = ended ? tokens : tokens.slice(0, -1);
  // The weights of a single token have no others to be measured against.
  if (read.length < 2) return tokens.map(() => ({ start: 0, end: 0 }));
  const positions = Math.max(1, Math.floor(frames / FRAMES_PER_TIME));
  const scores = await readFloats(() => {
    const ids = tensor([[...prompt, ...read]], { dtype: 'int32', device: decoder.device });
    const weights = decoder.crossAttention(ids, heads).squeeze(0).slice(null, [prompt.length, null], [0, positions]);
    const smoothed = weights
      .chunk(heads.length)
      .map((head) => scope(() => medianFilter(standardize(head), filterWidth)));
    return stack(smoothed).mean(0);
  });
  const ends = warp(scores, read.length, positions).map((position) => position * FRAMES_PER_TIME);
  return tokens.map((_, i) => ({ start: ends[i - 1] ?? 0, end: ends[Math.min(i, ends.length - 1)] }));
}

/** Measures each token's weight for a position against the other tokens'. */
function standardize(weights: Tensor): Tensor {
  const centred = weights.sub(weights.mean(-2, { keepDims: true }));
  const deviation = centred.square().mean(-2, { keepDims: true }).sqrt();
  return where(deviation.greater(0), centred.div(deviation), 0);
}

/** Along the last axis, which is mirrored at its ends. */
function medianFilter(x: Tensor, width: number): Tensor {
  const [last, reach] = [x.shape[x.shape.length - 1] - 1, width >> 1];
  if (last < reach) return x;
  const around = new Int32Array((last + 1) * width).map(
    (_, i) => last - Math.abs(last - Math.abs(Math.floor(i / width) + (i % width) - reach)),
  );
  const neighbours = x.take(tensor(around, { shape: [last + 1, width], device: x.device }), -1);
  return neighbours.sort(-1).take(tensor(reach, { dtype: 'int32', device: x.device }), -1);
}

/**
 * Dynamic time warping: finds the path of the highest score from the first row and column to the last, by steps right,
 * down or both. It gives the column at which the path enters each row.
 */
function warp(scores: Float32Array, rows: number, columns: number): number[] {
  // A border above and to the left lets no path in but at the corner.
  const stride = columns + 1;
  const totals = new Float32Array((rows + 1) * stride).fill(-Infinity, 1);
  const cellBefore = (cell: number) => {
    const [both, down, right] = [totals[cell - stride - 1], totals[cell - stride], totals[cell - 1]];
    if (both > down && both > right) return cell - stride - 1;
    return down > both && down > right ? cell - stride : cell - 1;
  };
  for (let row = 0; row < rows; row++) {
    for (let column = 0, cell = (row + 1) * stride + 1; column < columns; column++, cell++) {
      totals[cell] = scores[row * columns + column] + totals[cellBefore(cell)];
    }
  }

  const entries = new Array<number>(rows).fill(0);
  for (let cell = totals.length - 1; cell > stride && cell % stride > 0; cell = cellBefore(cell)) {
    entries[Math.floor(cell / stride) - 1] = (cell % stride) - 1;
  }
  return entries;
}
