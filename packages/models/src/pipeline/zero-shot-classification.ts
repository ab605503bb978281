import { ArgumentError } from '@tensorloom/core';
import { RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ClassifierModel } from '../model/classifier-model.js';
import { BATCH_RULES, type BatchOptions, mapGently, rowOf, runInBatches } from './batches.js';
import { type OneOrMany, oneOrMany, type Parts, readInputs, readOptions } from './call.js';
import { byScore, softmax } from './scores.js';
import { findEntailment } from './suitability.js';

/** Options of a `zero-shot-classification` pipeline. */
export interface ZeroShotOptions extends BatchOptions {
  /** The claim that is tested for each label, which takes the place of `{}`. Default: `'This example is {}.'`. */
  hypothesis_template?: string;
  /** Whether each label is scored by itself, so that several can be true. Default: `false`. */
  multi_label?: boolean;
}

/** The labels of one text with their scores, the best first. */
export interface ZeroShotResult {
  sequence: string;
  labels: string[];
  scores: number[];
}

/** Scores any labels, by asking a model of entailment whether the text implies each. */
export type ZeroShotClassifier = <Texts extends string | readonly string[]>(
  texts: Texts,
  labels: string | readonly string[],
  options?: ZeroShotOptions,
) => Promise<OneOrMany<Texts, ZeroShotResult>>;

export function create(parts: Parts<ClassifierModel>): ZeroShotClassifier {
  const { task, model } = parts;
  const entailment = findEntailment(model.labels);
  const named = model.labels.findIndex((label) => /^(contradict|not?n?[_ -]?entail)/i.test(label));
  // By custom the two are at opposite ends, with neutral between them.
  const contradiction = named >= 0 ? named : entailment === 0 ? model.labels.length - 1 : 0;
  const rules: Record<keyof ZeroShotOptions, Rule> = {
    ...BATCH_RULES,
    hypothesis_template: ['a string with {} in it', (value) => typeof value === 'string' && value.includes('{}')],
    multi_label: RULES.flag,
  };

  return (async (
    given: string | readonly string[],
    candidates: string | readonly string[],
    chosen?: ZeroShotOptions,
  ) => {
    const options = readOptions(task, chosen, rules);
    const { hypothesis_template: template = 'This example is {}.', multi_label: areIndependent } = options;
    const texts = readInputs(task, given, RULES.text);
    const labels = readInputs(`${task}'s labels`, candidates, RULES.text);
    if (labels.length === 0) throw new ArgumentError(`${task}: there must be at least one label`);

    // Through a function, so that a `$` in a label stays text.
    const pairs = texts.flatMap((text) => labels.map((label) => [text, template.replace('{}', () => label)]));
    const rows = await mapGently(pairs, options, ([text, claim]) => rowOf(parts, text, claim, 'onlyFirst'));
    const all = await runInBatches(parts, rows, options);
    const results = texts.map((sequence, index) => {
      const verdicts = all.slice(index * labels.length, (index + 1) * labels.length).flat();
      const scores =
        areIndependent || labels.length === 1
          ? verdicts.map((logits) => softmax([logits[entailment], logits[contradiction]])[0])
          : softmax(verdicts.map((logits) => logits[entailment]));
      const ranked = scores.map((score, place) => ({ score, label: labels[place] })).sort(byScore);
      return { sequence, labels: ranked.map(({ label }) => label), scores: ranked.map(({ score }) => score) };
    });
    return oneOrMany(given, results);
  }) as ZeroShotClassifier;
}
