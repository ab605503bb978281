import { nonNegative, nonNegativeInteger, numeric, positiveInteger } from '../flag-values.js';
import { HEAD_WIDTH } from './char-gpt.js';
import type { Settings } from './trainer.js';

/** Small enough for a minute on the CPU reference. */
export const USUAL_SETTINGS: Settings = {
  steps: 200,
  batch: 8,
  context: 16,
  layers: 2,
  width: 32,
  dropout: 0,
  lr: 0.01,
  seed: 0,
};

/** Each reads a setting from a flag or a checkpoint, and throws if the value is not allowed. */
export const SETTING_PARSERS: Record<keyof Settings, (text: string) => number> = {
  steps: positiveInteger,
  batch: positiveInteger,
  context: positiveInteger,
  layers: positiveInteger,
  width: numeric(`a multiple of ${HEAD_WIDTH}`, (n) => Number.isSafeInteger(n) && n > 0 && n % HEAD_WIDTH === 0),
  dropout: numeric('a number from 0 to below 1', (p) => p >= 0 && p < 1),
  lr: nonNegative,
  seed: nonNegativeInteger,
};

export const SETTING_NAMES = Object.keys(SETTING_PARSERS) as (keyof Settings)[];
