import { RULES, type Rule } from '@tensorloom/core/toolkit';
import type { VisionModel } from '../model/vision-model.js';
import { type ModelParts, type OneOrMany, oneOrMany, readOptions } from './call.js';
import { IMAGE_RULES, type ImageOptions, type Images, imageRunner } from './images.js';
import { type Label, rankLabels, SCORE_FUNCTION, type ScoreFunction } from './labels.js';

/** Options of an `image-classification` pipeline. */
export interface ImageClassificationOptions extends ImageOptions {
  /** How many labels to give for each image, or `null` or 0 for all. Default: 5. */
  top_k?: number | null;
  /** What turns logits into scores. Default: a softmax, or a sigmoid for one label or independent ones, or none for regression. */
  function_to_apply?: ScoreFunction;
}

/** Gives the best labels of an image, the best first, or such a list for each image of a list. */
export type ImageClassifier = <Given extends Images>(
  images: Given,
  options?: ImageClassificationOptions,
) => Promise<OneOrMany<Given, Label[]>>;

export function create(parts: ModelParts<VisionModel>): ImageClassifier {
  const run = imageRunner(parts);
  const rules: Record<keyof ImageClassificationOptions, Rule> = {
    ...IMAGE_RULES,
    top_k: RULES.whole,
    function_to_apply: SCORE_FUNCTION,
  };

  return (async (given: Images, chosen?: ImageClassificationOptions) => {
    const options = readOptions(parts.task, chosen, rules);
    const { top_k: count = chosen?.top_k === null ? 0 : 5, function_to_apply: name } = options;
    const results = await run(given, 'logits', options);
    const labels = results.map(({ values }) => rankLabels(parts.model, values, name).slice(0, count || undefined));
    return oneOrMany(given, labels);
  }) as ImageClassifier;
}
