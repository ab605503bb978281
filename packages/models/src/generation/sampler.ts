import { type Device, rand, scope, type Tensor, where } from '@tensorloom/core';
import { chooseToken } from '@tensorloom/core/toolkit';
import type { GenerateOptions } from './options.js';

/** Anything colder is as good as greedy. */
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
      const scores = logits.reshape([-1]);
      if (!noise) return chooseToken(scores);
      const options = { temperature: this.#temperature, topP: this.#topP };
      if (this.#candidates === scores.size) return chooseToken(scores, noise, options);
      const { values, indices } = scores.topK(this.#candidates);
      const ranks = chooseToken(values, noise, options);
      return where(ranks.equal(NO_TOKEN), ranks, indices.take(ranks, 0, { outOfRange: 'ignore' }));
    });
  }
}

/** Spreads seeds apart, so that the steps of seed 1 are not those of seed 0, one later. */
function stepSeed(seed: number, step: number): number {
  return (Math.imul(seed ^ Math.imul(seed / 2 ** 32, 0x85ebca6b), 0x9e3779b1) + step) >>> 0;
}
