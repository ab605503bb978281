import type { Tensor } from '@tensorloom/core';
import type { LayerOptions } from '@tensorloom/nn';
import type { Config } from './config.js';
import type { LanguageModel } from './language-model.js';

/** Reads a config, and throws at a setting that it cannot honour, before any weights are downloaded. */
export type Architecture = (config: Config) => Blueprint;

/** How to make a model from a checkpoint. */
export interface Blueprint {
  /** The model's name for a tensor of the checkpoint, or `undefined` for one that it does not need. */
  rename(name: string): string | undefined;
  /** Makes the model, for `loadStateDict(weights)` to fill. It may settle ties by renaming in `weights`. */
  build(weights: Map<string, Tensor>, options: LayerOptions, stopTokens: readonly number[]): LanguageModel;
}
