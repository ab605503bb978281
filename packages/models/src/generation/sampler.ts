import { scope, type Tensor, where } from '@tensorloom/core';
import { type ChoiceOptions, chooseToken } from '@tensorloom/core/toolkit';
import type { GenerateOptions } from './options.js';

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
  readonly #options: ChoiceOptions;
  readonly #topK: number | undefined;

  constructor({ temperature, topK, topP, seed }: GenerateOptions, vocabSize: number) {
    let step = 0;
    this.#options = {
      temperature: temperature ?? ((topK ?? topP ?? seed) === undefined ? 0 : 1),
      topP,
      nextSeed: seed === undefined ? undefined : () => stepSeed(seed, step++),
    };
    this.#topK = temperature === 0 || topK === undefined || topK >= vocabSize ? undefined : topK;
  }

  /**
   * Logits `[..., vocabSize]` of one position to a choice, int32 `[2]`: the token's id twice. Where the first is NO_TOKEN,
   * the second is still some id, since it is fed back before the host can see the first.
   */
  choose(logits: Tensor): Tensor {
    return scope(() => {
      const scores = logits.reshape([-1]);
      if (this.#topK === undefined) return chooseToken(scores, this.#options);
      const { values, indices } = scores.topK(this.#topK);
      const ranks = chooseToken(values, this.#options);
      return where(ranks.equal(NO_TOKEN), ranks, indices.take(ranks, 0, { outOfRange: 'ignore' }));
    });
  }
}

/** Spreads seeds apart, so that the steps of seed 1 are not those of seed 0, one later. */
function stepSeed(seed: number, step: number): number {
  return (Math.imul(seed ^ Math.imul(seed / 2 ** 32, 0x85ebca6b), 0x9e3779b1) + step) >>> 0;
}
