import {
  ArgumentError,
  compile,
  concat,
  isTensor,
  keep,
  Scope,
  scope,
  type Tensor,
  tensor,
  Variable,
} from '@tensorloom/core';
import { describe, formatShape } from '@tensorloom/core/toolkit';
import type { LanguageModel } from '../model/language-model.js';
import { untilAborted } from './abort.js';
import { type GenerateOptions, readSteering, type TokenLogprobs } from './options.js';
import { readId, Sampler } from './sampler.js';
import { Steering, type Text } from './steering.js';

/** A sampler's choice, and if they are wanted the log-probabilities: the token's, the likeliest ones, and those ones' ids. */
export type Pick = readonly [choice: Tensor, logprobs?: Tensor];

export function disposePick(pick: Pick | undefined): void {
  pick?.[0].dispose();
  pick?.[1]?.dispose();
}

/** Takes one call of `generate` from logits to tokens. It is compiled apart, so that the model's step serves any settings. */
export class Chooser {
  /** Those of the token that was read last. */
  logprobs: TokenLogprobs | undefined;
  readonly #sampler: Sampler;
  readonly #steering: Steering;
  readonly #text: Text;
  readonly #process: GenerateOptions['processLogits'];
  readonly #signal: AbortSignal | undefined;
  /** How many of the likeliest tokens are reported, if any log-probability is. */
  readonly #alternatives: number | undefined;
  readonly #steer = compile((logits: Tensor) => this.#steering.apply(logits.reshape([-1])).cast('float32'));
  readonly #pick = compile((logits: Tensor, processed?: Tensor): Pick => {
    const flat = logits.reshape([-1]);
    const choice = this.#sampler.choose(processed ?? this.#steering.apply(flat));
    this.#steering.advance(choice);
    return this.#alternatives === undefined ? [choice] : [choice, logprobsOf(flat, choice, this.#alternatives)];
  });

  constructor(model: LanguageModel, options: GenerateOptions, text: Text) {
    this.#text = text;
    this.#signal = options.signal;
    this.#process = options.processLogits;
    if (this.#process) text.ids('processLogits');
    this.#alternatives = options.onLogprobs && Math.min(options.logprobs ?? 0, model.vocabSize);
    this.#sampler = new Sampler(options, model.vocabSize);
    this.#steering = new Steering(readSteering(model, options), text, model);
  }

  /** Queues the choice of the next token, with no wait for the last. It leaves `processLogits` out. */
  pickAhead(predict: () => Tensor): Pick {
    return scope(() => kept(this.#pick(predict())));
  }

  /** Chooses the next token, once the host has seen all before it. */
  async pickInTurn(predict: () => Tensor): Promise<Pick> {
    const process = this.#process;
    if (!process) return this.pickAhead(predict);
    const owner = new Scope();
    try {
      const logits = owner.run(() => scope(predict));
      const scores = owner.run(() => this.#steer(logits));
      const returned = owner.run(() => process(scores, this.#text.ids('processLogits')));
      const result = (await untilAborted(returned, this.#signal)) ?? scores;
      try {
        return owner.run(() => kept(this.#pick(logits, asScores(result, scores))));
      } finally {
        // No scope owns what was made after an `await`.
        if (returned instanceof Promise && isTensor(result) && !(result instanceof Variable)) result.dispose();
      }
    } finally {
      owner.dispose();
    }
  }

  /** The id of a pick, or NO_TOKEN. The pick may be disposed at once. */
  read([choice, logprobs]: Pick): Promise<number> {
    if (!logprobs) return readId(choice);
    return Promise.all([readId(choice), logprobs.data()]).then(([id, [logprob, ...rest]]) => {
      const count = rest.length / 2;
      const top = rest.slice(0, count).map((each, rank) => ({ id: rest[count + rank], logprob: each }));
      this.logprobs = { id, logprob, top };
      return id;
    });
  }

  dispose(): void {
    this.#pick.dispose();
    this.#steer.dispose();
    this.#steering.dispose();
  }
}

function kept(pick: Pick): Pick {
  for (const part of pick) if (part) keep(part);
  return pick;
}

/** The ids travel as floats, which hold any below 2^24 exactly, so that one read brings all. */
function logprobsOf(logits: Tensor, choice: Tensor, alternatives: number): Tensor {
  const all = logits.cast('float32').logSoftmax();
  const chosen = all.take(choice.slice([1, 2]), 0, { outOfRange: 'ignore' });
  if (alternatives === 0) return chosen;
  const { values, indices } = all.topK(alternatives);
  return concat([chosen, values, indices.cast('float32')]);
}

function asScores(result: unknown, { size, device }: Tensor): Tensor {
  if (result instanceof Float32Array && result.length === size) return tensor(result, { device });
  if (isTensor(result) && result.size === size) return result.reshape([size]);
  const found = isTensor(result) ? `a tensor of shape ${formatShape(result.shape)}` : describe(result);
  throw new ArgumentError(
    `generate: processLogits must give a tensor or a Float32Array of ${size} logits, or nothing, but gave ${found}`,
  );
}
