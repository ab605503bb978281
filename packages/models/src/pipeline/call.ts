import { ArgumentError } from '@tensorloom/core';
import { checkOptions, checkRules, describe, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { Configured } from '../model/architecture.js';
import type { ChatTokenizer } from '../text/tokenizer.js';

/** What a task works with. */
export interface ModelParts<Model> {
  /** The task's own name, also if it was asked for by another. */
  readonly task: string;
  readonly model: Model & Configured;
}

/** What a task with text works with. */
export interface Parts<Model> extends ModelParts<Model> {
  readonly tokenizer: ChatTokenizer;
}

/** Options that a call of any pipeline takes. */
export interface CallOptions {
  /** Ends the call by throwing the signal's reason. */
  signal?: AbortSignal;
  /** Is told how many of the call's texts, windows, images or recordings are done. A recording counts in fractions. */
  onProgress?: (progress: { done: number; total: number }) => void;
}

export const CALL_RULES: Record<keyof CallOptions, Rule> = { signal: RULES.signal, onProgress: RULES.callback };

type Settled<Options> = { [Name in keyof Options]: Exclude<Options[Name], null> };

/** Checks a call's options. As in Transformers.js, `null` stands for the default. */
export function readOptions<Options extends object>(
  task: string,
  given: Options | undefined,
  rules: Record<keyof Options, Rule>,
): Settled<Options> {
  // `texts.map(classify)` passes an index where the options stand.
  const options = given === undefined || typeof given === 'number' ? ({} as Options) : given;
  checkOptions(task, options, Object.keys(rules) as (keyof Options)[]);
  const settled = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== null)) as Options;
  checkRules(task, settled, rules);
  return settled as Settled<Options>;
}

/** A text, or a list of them. */
export type Texts = string | readonly string[];

/** One input or a list of them, as a list of our own that the caller cannot change meanwhile. */
export function readInputs<Input>(task: string, given: Input | readonly Input[], [expected, holds]: Rule): Input[] {
  const inputs: unknown[] = Array.isArray(given) ? [...given] : [given];
  const index = inputs.findIndex((input) => !holds(input));
  if (index < 0) return inputs as Input[];
  const subject = Array.isArray(given) ? `input ${index}` : 'the input';
  throw new ArgumentError(`${task}: ${subject} must be ${expected}, but is ${describe(inputs[index])}`);
}

/** A result for one input, or a list of results for a list. */
export type OneOrMany<Given, Result> = Given extends readonly unknown[] ? Result[] : Result;

export function oneOrMany<Result>(given: unknown, results: Result[]): Result | Result[] {
  return Array.isArray(given) ? results : results[0];
}
