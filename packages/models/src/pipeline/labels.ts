import { oneOf, type Rule } from '@tensorloom/core/toolkit';
import type { Configured } from '../model/architecture.js';
import { byScore, type Scores, softmax } from './scores.js';

/** One of a model's labels, with its score for a text or an image. */
export interface Label {
  label: string;
  score: number;
}

/** What turns logits into scores. */
export type ScoreFunction = 'softmax' | 'sigmoid' | 'none';

const FUNCTIONS: Record<ScoreFunction, (logits: Scores) => number[]> = {
  softmax,
  sigmoid: (logits) => Array.from(logits, (logit) => 1 / (1 + Math.exp(-logit))),
  none: (logits) => [...logits],
};

export const SCORE_FUNCTION: Rule = /* @__PURE__ */ oneOf(['softmax', 'sigmoid', 'none']);

type Labelled = Configured & { readonly labels: readonly string[] };

function usualFunction({ config, labels }: Labelled): ScoreFunction {
  if (config.problem_type === 'regression') return 'none';
  return config.problem_type === 'multi_label_classification' || labels.length === 1 ? 'sigmoid' : 'softmax';
}

/** All of a model's labels, the best first. */
export function rankLabels(model: Labelled, logits: Scores, name = usualFunction(model)): Label[] {
  return FUNCTIONS[name](logits)
    .map((score, index) => ({ label: model.labels[index], score }))
    .sort(byScore);
}
