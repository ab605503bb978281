import {
  arange,
  type Device,
  Scope,
  scope,
  type Tensor,
  tensor,
  type Variable,
  variable,
  where,
  zeros,
} from '@tensorloom/core';
import { type KVCache, Module } from '@tensorloom/nn';
import type { LanguageModel } from '../../model/language-model.js';
import type { SpecialTokens } from './special-tokens.js';

const NEVER = Number.NEGATIVE_INFINITY;

/**
 * A window's decoder with the tokens ruled out that may not come next, for `generate` to run with a cache. All that the
 * rules look at is on the device, so they are part of its compiled step.
 */
export class RuledDecoder extends Module implements LanguageModel {
  readonly device: Device;
  readonly vocabSize: number;
  readonly contextLength: number;
  readonly stopTokens: readonly number[];
  readonly #decoder: LanguageModel;
  readonly #tokens: SpecialTokens;
  readonly #promptLength: number;
  readonly #timestamps: boolean;
  readonly #constants = new Scope();
  readonly #ids: Tensor;
  readonly #suppressed: Tensor;
  readonly #suppressedAtStart: Tensor;
  /** The tokens so far, then zeros. */
  readonly #history: Variable;

  constructor(decoder: LanguageModel, tokens: SpecialTokens, prompt: readonly number[]) {
    super();
    const { device, vocabSize, contextLength } = decoder;
    this.device = device;
    this.vocabSize = vocabSize;
    this.contextLength = contextLength;
    this.stopTokens = decoder.stopTokens;
    this.#decoder = decoder;
    this.#tokens = tokens;
    this.#promptLength = prompt.length;
    this.#timestamps = !prompt.includes(tokens.noTimestamps);

    const mark = (ids: readonly number[]) => {
      const marks = new Uint8Array(vocabSize);
      for (const id of ids) marks[id] = 1;
      return tensor(marks, { device }).cast('bool');
    };
    [this.#ids, this.#suppressed, this.#suppressedAtStart, this.#history] = this.#constants.run(() =>
      scope(() => [
        arange(0, vocabSize, 1, { dtype: 'int32', device }),
        mark(this.#timestamps ? [...tokens.suppressed, tokens.noTimestamps] : tokens.suppressed),
        mark(tokens.suppressedAtStart),
        variable(zeros([contextLength], { dtype: 'int32', device })),
      ]),
    ) as [Tensor, Tensor, Tensor, Variable];
  }

  /** The logits of the last position, for a batch of one. */
  forward(ids: Tensor, { cache }: { cache: readonly KVCache[] }): Tensor {
    return scope(() => {
      const { length } = cache[0];
      // The history is as long as the cache can be, and that checks its room.
      this.#history.write(ids.reshape([-1]), { start: length, outOfRange: 'ignore' });
      const logits = this.#decoder.forward(ids, { cache, lastOnly: true }).reshape([-1]).cast('float32');
      const atStart = length.equal(this.#promptLength);
      const scores = where(this.#suppressed.logicalOr(atStart.logicalAnd(this.#suppressedAtStart)), NEVER, logits);
      return (this.#timestamps ? this.#keepTime(scores, length) : scores).reshape([1, 1, -1]);
    });
  }

  createCache(options?: { batch?: number; maxLength?: number }): KVCache[] {
    return this.#decoder.createCache(options);
  }

  /** Leaves the decoder as it is. */
  override dispose(): void {
    this.#constants.dispose();
    this.#history.dispose();
  }

  /** A window's text is a run of segments, each a time, some text and a later time. */
  #keepTime(scores: Tensor, length: Tensor): Tensor {
    const { end, noTimestamps, latestFirstTime } = this.#tokens;
    const firstTime = noTimestamps + 1;
    const made = length.sub(this.#promptLength);
    const wasTime = (back: number) =>
      this.#history.take(length.sub(back), 0, { outOfRange: 'ignore' }).greaterEqual(firstTime);
    const afterTime = wasTime(1);
    const opened = made.less(2).logicalOr(wasTime(2));
    const closed = afterTime.logicalAnd(opened.logicalNot());
    // Times have the highest ids and never go back, so the largest token so far is the latest time.
    const latest = this.#history.max();

    // Text follows an opening time. After a closing one comes the end, or the next segment, which may start at once.
    const lowestText = where(made.equal(0), firstTime, closed.cast('int32').mul(end));
    const lowestTime = where(closed, latest, where(afterTime, this.vocabSize, latest.add(1)));
    const tooLate = made.equal(0).logicalAnd(this.#ids.greater(firstTime + latestFirstTime));
    const isText = this.#ids.less(firstTime);
    const allowed = where(this.#ids.less(where(isText, lowestText, lowestTime)).logicalOr(tooLate), NEVER, scores);

    // Neighbouring times share their probability, so together they stand against the likeliest other token.
    const timeIsLikelier = allowed
      .slice([firstTime, null])
      .logSumExp()
      .greater(allowed.slice([0, firstTime]).max());
    return where(isText.logicalAnd(timeIsLikelier), NEVER, allowed);
  }
}
