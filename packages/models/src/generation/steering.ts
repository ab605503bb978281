import {
  concat,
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
import type { GenerationConfig } from '../model/generation-config.js';
import { counted, firstCounts, type Penalties, penalize } from './penalties.js';

/** All that changes the logits of one call, apart from the caller's own function. */
export interface SteeringSettings extends GenerationConfig {
  readonly logitBias: readonly (readonly [id: number, bias: number])[];
  readonly presencePenalty: number;
  readonly frequencyPenalty: number;
}

/** The text that a call continues. */
export interface Text {
  /** How many tokens it has before the first new one. */
  readonly length: number;
  /** The most that the call adds. */
  readonly budget: number;
  readonly stopTokens: ReadonlySet<number>;
  /** Its ids so far. If some are unknown, it throws an error that names the `setting`. */
  ids(setting: string): number[];
}

type Biased = readonly [ids: readonly number[], bias: number];

const NEVER = Number.NEGATIVE_INFINITY;

/** It stands before the start of the text, and in a pattern for any token. */
const BLANK = -1;

/**
 * Penalties, biases and bans, in the order in which transformers applies them. What they need to know of the text is kept on
 * the device, so the next token can be chosen before the host has seen the last. One that is off adds no work.
 */
export class Steering {
  readonly penalties: Penalties | undefined;
  readonly #rules: ((scores: Tensor) => Tensor)[] = [];
  readonly #updates = new Map<Variable, (id: Tensor) => Tensor>();
  readonly #constants = new Scope();
  readonly #text: Text;
  readonly #vocabSize: number;
  readonly #device: Device;
  #made: Variable | undefined;
  #counts: Variable | undefined;

  constructor(settings: SteeringSettings, text: Text, { vocabSize, device }: { vocabSize: number; device: Device }) {
    this.#text = text;
    this.#vocabSize = vocabSize;
    this.#device = device;
    this.penalties = penaltiesOf(settings, text);
    try {
      this.#constants.run(() => this.#plan(settings));
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** Whether it does more than the penalties do. */
  get hasOtherRules(): boolean {
    return this.#rules.length > (this.penalties ? 1 : 0);
  }

  /** Call it before `apply`, outside any trace. A text that is penalised in a batch has its counts there, and never needs this. */
  start(): void {
    const { penalties } = this;
    if (!penalties || this.#counts) return;
    const model = { vocabSize: this.#vocabSize, device: this.#device };
    this.#counts = scope(() => this.#state(firstCounts(penalties, model), counted));
  }

  /** Logits `[vocabSize]` to the scores to choose from. Call it in a scope, as `advance`. */
  apply(logits: Tensor): Tensor {
    return this.#rules.reduce((scores, rule) => rule(scores), this.#rules.length > 0 ? logits.cast('float32') : logits);
  }

  /** Takes note of a sampler's choice. */
  advance(choice: Tensor): void {
    for (const [state, next] of this.#updates) state.assign(next(choice.slice(1)));
  }

  dispose(): void {
    for (const state of this.#updates.keys()) state.dispose();
    this.#constants.dispose();
  }

  #plan(settings: SteeringSettings): void {
    const { length, budget, stopTokens } = this.#text;
    const { forced_bos_token_id: forcedFirst, forced_eos_token_id: forcedLast } = settings;
    // Of two biases for one sequence, the later counts.
    const biases = new Map(settings.sequence_bias?.map((biased) => [biased[0].join(), biased]));
    this.#bias('sequence_bias', [...biases.values(), ...settings.logitBias.map(([id, bias]): Biased => [[id], bias])]);
    const { penalties } = this;
    if (penalties) this.#rules.push((scores) => penalize(scores, this.#counts as Variable, penalties));
    this.#banRepeats(settings.no_repeat_ngram_size ?? 0);
    const badWords = settings.bad_words_ids?.filter((ids) => ids.length > 1 || !stopTokens.has(ids[0])) ?? [];
    this.#bias(
      'bad_words_ids',
      badWords.map((ids) => [ids, NEVER]),
    );

    const fewest = settings.min_new_tokens ?? (settings.min_length ?? 0) - length;
    if (fewest > 0) this.#ban([...stopTokens], (made) => made.less(Math.min(fewest, budget)));
    const isFirstForced = typeof forcedFirst === 'number' && length === 1;
    if (isFirstForced) this.#force([forcedFirst], 0);
    this.#force([forcedLast ?? []].flat(), budget - 1);
    this.#ban(settings.suppress_tokens ?? []);
    this.#ban(settings.begin_suppress_tokens ?? [], (made) => made.equal(isFirstForced ? 1 : 0));
  }

  /** Adds to the score of each sequence's last token, when the text ends in the tokens before it. */
  #bias(setting: string, sequences: readonly Biased[]): void {
    const singles = sequences.filter(([ids]) => ids.length === 1);
    if (singles.length > 0) {
      const values = new Float32Array(this.#vocabSize);
      for (const [[id], bias] of singles) values[id] += bias;
      const biases = tensor(values, { device: this.#device });
      this.#rules.push((scores) => scores.add(biases));
    }
    const longer = sequences.filter(([ids]) => ids.length > 1);
    if (longer.length === 0) return;
    const width = longer.reduce((most, [ids]) => Math.max(most, ids.length - 1), 0);
    const patterns = this.#ints(longer.flatMap(([ids]) => [...padded(ids.slice(0, -1), width)])).reshape([-1, width]);
    const lasts = this.#ints(longer.map(([ids]) => ids[ids.length - 1]));
    // transformers passes over a sequence that is longer than the text, even if all but its last token are there.
    const firstSteps = this.#ints(longer.map(([ids]) => ids.length - this.#text.length));
    const biases = tensor(
      Float32Array.from(longer, ([, bias]) => bias),
      { device: this.#device },
    );
    const [recent, made] = [this.#recent(setting, width), this.#counter()];
    this.#rules.push((scores) => {
      const fits = patterns.equal(recent).logicalOr(patterns.equal(BLANK)).all(1);
      const earned = where(fits.logicalAnd(firstSteps.lessEqual(made)), biases, 0);
      return scores.scatterAdd(lasts, earned, 0, { outOfRange: 'ignore' });
    });
  }

  /** Rules out each token that would complete a run of `size` tokens that the text already has. */
  #banRepeats(size: number): void {
    const capacity = this.#text.length + this.#text.budget;
    if (size === 0 || size >= capacity) return;
    const text = this.#recent('no_repeat_ngram_size', capacity);
    const runs = capacity - size + 1;
    this.#rules.push((scores) => {
      let repeats = text.slice([0, runs]).notEqual(BLANK);
      for (let at = 0; at < size - 1; at++) {
        repeats = repeats.logicalAnd(text.slice([at, at + runs]).equal(text.slice(runs + at)));
      }
      const none = zeros([this.#vocabSize], { dtype: 'int32', device: this.#device });
      const hits = none.scatterAdd(text.slice([size - 1, null]), repeats.cast('int32'), 0, { outOfRange: 'ignore' });
      return where(hits.greater(0), NEVER, scores);
    });
  }

  /** Rules tokens out: always, or while `isDue` holds for the number of new tokens. */
  #ban(ids: readonly number[], isDue?: (made: Tensor) => Tensor): void {
    if (ids.length === 0) return;
    const [banned, made] = [this.#mask(ids), isDue && this.#counter()];
    this.#rules.push((scores) => where(made && isDue ? banned.logicalAnd(isDue(made)) : banned, NEVER, scores));
  }

  #force(ids: readonly number[], step: number): void {
    if (ids.length === 0) return;
    const [forced, made] = [where(this.#mask(ids), 0, NEVER), this.#counter()];
    this.#rules.push((scores) => where(made.equal(step), forced, scores));
  }

  /** How many tokens have been chosen. */
  #counter(): Variable {
    this.#made ??= this.#state(this.#ints([0]), (old) => old.add(1));
    return this.#made;
  }

  /** The last `count` ids of the text, after as many blanks as it takes. */
  #recent(setting: string, count: number): Variable {
    const ids = this.#ints(padded(this.#text.ids(setting).slice(-count), count));
    return this.#state(ids, (old, id) => concat([old.slice([1, null]), id.reshape([1])]));
  }

  #state(initial: Tensor, next: (old: Tensor, id: Tensor) => Tensor): Variable {
    const state = variable(initial);
    this.#updates.set(state, (id) => next(state, id));
    return state;
  }

  /** True at these tokens. Ids past the vocabulary can never be chosen, and are left out. */
  #mask(ids: readonly number[]): Tensor {
    const flags = new Int32Array(this.#vocabSize);
    for (const id of ids) flags[id] = 1;
    return this.#ints(flags).greater(0);
  }

  #ints(values: ArrayLike<number>): Tensor {
    return tensor(Int32Array.from(values), { device: this.#device });
  }
}

function penaltiesOf(settings: SteeringSettings, text: Text): Penalties | undefined {
  const { presencePenalty: presence, frequencyPenalty: frequency } = settings;
  const repetition = settings.repetition_penalty ?? 1;
  if (repetition === 1 && presence === 0 && frequency === 0) return undefined;
  return { repetition, presence, frequency, prompt: repetition === 1 ? [] : text.ids('repetitionPenalty') };
}

function padded(ids: readonly number[], length: number): Int32Array {
  const all = new Int32Array(length).fill(BLANK);
  all.set(ids, length - ids.length);
  return all;
}
