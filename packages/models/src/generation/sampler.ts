import { arange, type Device, rand, scope, type Tensor, where } from '@tensorloom/core';
import type { GenerateOptions } from './options.js';

/** Anything colder is as good as greedy, and could round to a division by zero. */
const COLDEST = 1e-20;

/** What is chosen from logits that are not numbers. */
export const NO_TOKEN = -1;

/** The token of a choice as the next input, int32 `[1, 1]`. It is a view, and so takes no kernel. */
export function inputOf(choice: Tensor): Tensor {
  return scope(() => choice.slice(1).reshape([1, 1]));
}

/** The id of a choice, or NO_TOKEN. */
export async function readId(choice: Tensor): Promise<number> {
  const [id] = await choice.data();
  return id;
}

/** Chooses tokens from logits, on the device. */
export class Sampler {
  readonly #temperature: number;
  readonly #candidates: number;
  readonly #topP: number;
  readonly #seed: number | undefined;
  #step = 0;

  constructor({ temperature, topK, topP, seed }: GenerateOptions, vocabSize: number) {
    this.#temperature = temperature ?? ((topK ?? topP ?? seed) === undefined ? 0 : 1);
    this.#candidates = Math.min(topK ?? vocabSize, vocabSize);
    this.#topP = topP ?? 1;
    this.#seed = seed;
  }

  /** The randomness of the next step. It is made apart from `choose`, since `compile` would freeze a seed. */
  noise(device: Device): Tensor | null {
    if (this.#temperature < COLDEST) return null;
    return rand([this.#candidates], {
      device,
      seed: this.#seed === undefined ? undefined : stepSeed(this.#seed, this.#step++),
    });
  }

  /**
   * Logits `[..., vocabSize]` of one position to a choice, int32 `[2]`: the token's id twice. Where the first is NO_TOKEN,
   * the second is still some id, since it is fed back before the host can see the first.
   */
  choose(logits: Tensor, noise: Tensor | null): Tensor {
    return scope(() => {
      const scores = logits.reshape([-1]).cast('float32');
      if (!noise) return likeliest(scores);
      const best = scores.max();
      const id = this.#draw(scores.sub(best).div(this.#temperature), noise);
      return where(best.isFinite(), id, fallbacks(id.device));
    });
  }

  #draw(scores: Tensor, noise: Tensor): Tensor {
    if (this.#candidates === scores.size && this.#topP === 1) return drawIndex(scores, noise);
    const { values, indices } = scores.topK(this.#candidates);
    const drawn = drawIndex(this.#topP === 1 ? values : nucleus(values, this.#topP), noise);
    return indices.take(drawn, 0, { outOfRange: 'ignore' });
  }
}

/** The choice from logits that are not numbers. */
function fallbacks(device: Device): Tensor {
  return arange(NO_TOKEN, 1, 1, { dtype: 'int32', device });
}

/**
 * The index of the best score, or NO_TOKEN if that is not finite, in one reduction and not two. A row of rivals goes before
 * the scores, and so wins ties: NaN, which beats all, for a score of NaN or infinity, and minus infinity for any other.
 */
function likeliest(scores: Tensor): Tensor {
  const rivals = scores.sub(Number.POSITIVE_INFINITY);
  const row = arange(0, 2, 1, { dtype: 'int32', device: scores.device }).unsqueeze(1);
  const isRival = row.broadcastTo([2, 2, scores.size]).equal(0);
  return where(isRival, rivals, scores).argMax([1, 2]).sub(scores.size).maximum(fallbacks(scores.device));
}

/** Of scores in falling order, rules out those that come after a probability of `topP` has been reached. */
function nucleus(scores: Tensor, topP: number): Tensor {
  const probabilities = scores.softmax();
  const before = probabilities.cumSum(0).sub(probabilities);
  return where(before.less(Math.max(topP, COLDEST)), scores, Number.NEGATIVE_INFINITY);
}

/** The Gumbel-max trick: the largest score, once each has Gumbel noise added, is a sample of their softmax. */
function drawIndex(scores: Tensor, uniform: Tensor): Tensor {
  // A noise of exactly 0 would rule a token out, even the only one left.
  return scores
    .sub(
      uniform
        .maximum(2 ** -25)
        .log()
        .neg()
        .log(),
    )
    .argMax();
}

/** Spreads seeds apart, so that the steps of seed 1 are not those of seed 0, one later. */
function stepSeed(seed: number, step: number): number {
  return (Math.imul(seed ^ Math.imul(seed / 2 ** 32, 0x85ebca6b), 0x9e3779b1) + step) >>> 0;
}
