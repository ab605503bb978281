import { RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ClassifierModel } from '../model/classifier-model.js';
import { BATCH_RULES, type BatchOptions, mapGently, rowOf, runInBatches } from './batches.js';
import { oneOrMany, type Parts, readInputs, readOptions } from './call.js';
import { type Label, rankLabels, SCORE_FUNCTION, type ScoreFunction } from './labels.js';

/** A text, or two that are scored together, such as a query and a passage. */
export type TextOrPair = string | { text: string; text_pair?: string };

/** Options of a `text-classification` pipeline. */
export interface TextClassificationOptions extends BatchOptions {
  /** How many labels to give for each input, or `null` for all. Default: 1. */
  top_k?: number | null;
  /** What turns logits into scores. Default: a softmax, or a sigmoid for one label or independent ones, or none for regression. */
  function_to_apply?: ScoreFunction;
}

/** Gives the best labels. With a `top_k` of 1, those of all inputs are in one list, and otherwise each input has its own. */
export interface TextClassifier {
  (input: TextOrPair, options?: TextClassificationOptions): Promise<Label[]>;
  (inputs: readonly TextOrPair[], options?: TextClassificationOptions & { top_k?: 1 }): Promise<Label[]>;
  (inputs: readonly TextOrPair[], options: TextClassificationOptions): Promise<Label[][]>;
}

function isTextOrPair(input: unknown): boolean {
  const { text, text_pair: pair, ...others } = Object(input);
  // A misspelt `text_pair` would have the query scored by itself.
  const hasPairOrNothing = pair === undefined ? Object.keys(others).length === 0 : typeof pair === 'string';
  return typeof input === 'string' || (typeof text === 'string' && hasPairOrNothing);
}

export function create(parts: Parts<ClassifierModel>): TextClassifier {
  const { task, model } = parts;
  const rules: Record<keyof TextClassificationOptions, Rule> = {
    ...BATCH_RULES,
    top_k: RULES.count,
    function_to_apply: SCORE_FUNCTION,
  };

  return (async (given: TextOrPair | readonly TextOrPair[], chosen?: TextClassificationOptions) => {
    const options = readOptions(task, chosen, rules);
    const { top_k: count = chosen?.top_k === null ? undefined : 1, function_to_apply: name } = options;
    const inputs = readInputs(task, given, ['a string or { text, text_pair }', isTextOrPair]);
    const rows = await mapGently(inputs, options, (input) =>
      typeof input === 'string' ? rowOf(parts, input) : rowOf(parts, input.text, input.text_pair || undefined),
    );
    const labels = (await runInBatches(parts, rows, options)).map(([logits]) =>
      rankLabels(model, logits, name).slice(0, count),
    );
    return count === 1 ? labels.flat() : oneOrMany(given, labels);
  }) as TextClassifier;
}
