import { ShapeError } from '@tensorloom/core';
import { formatShape, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { VisionModel } from '../model/vision-model.js';
import { type ModelParts, readOptions } from './call.js';
import { Features, type Vectors } from './features.js';
import { IMAGE_RULES, type ImageOptions, type Images, imageRunner } from './images.js';

/** Options of an `image-feature-extraction` pipeline. */
export interface ImageFeatureExtractionOptions extends ImageOptions {
  /** Whether each image becomes one vector, by the model's own pooling. Default: `false`, which gives the last hidden state. */
  pool?: boolean | null;
}

/**
 * Gives `[images, tokens, width]`, or pooled `[images, width]`. A ResNet gives `[images, width, rows, columns]`, which
 * pooled has one row and one column.
 */
export interface ImageFeatureExtractor {
  (images: Images, options?: ImageFeatureExtractionOptions & { pool?: false | null }): Promise<Features<Vectors>>;
  (images: Images, options: ImageFeatureExtractionOptions): Promise<Vectors>;
}

export function create(parts: ModelParts<VisionModel>): ImageFeatureExtractor {
  const { task } = parts;
  const run = imageRunner(parts);
  const rules: Record<keyof ImageFeatureExtractionOptions, Rule> = { ...IMAGE_RULES, pool: RULES.flag };

  return (async (given: Images, chosen?: ImageFeatureExtractionOptions) => {
    const options = readOptions(task, chosen, rules);
    const results = await run(given, options.pool ? 'pooled' : 'states', options);
    const [{ shape, values: first } = { shape: [], values: [] }] = results;
    const data = new Float32Array(results.length * first.length);
    for (const [index, result] of results.entries()) {
      const [one, other] = [shape, result.shape].map(formatShape);
      if (one !== other) {
        throw new ShapeError(
          `${task}: images 0 and ${index} give states of ${one} and ${other}. Pool them, or pass one at a time`,
        );
      }
      data.set(result.values, index * first.length);
    }
    return new Features(data, [results.length, ...shape]);
  }) as ImageFeatureExtractor;
}
