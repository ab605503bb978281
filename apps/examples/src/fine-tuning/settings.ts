import { InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { nonNegativeInteger, numeric, positiveInteger } from '../flag-values.js';

const positive = numeric('a number above 0', (x) => Number.isFinite(x) && x > 0);
const fraction = numeric('a number from 0 to below 1', (x) => x >= 0 && x < 1);
const length = numeric('a whole number, 2 or more', (n) => Number.isSafeInteger(n) && n >= 2);

/** Each setting's default, the function that reads it from a flag or a checkpoint, and its help. */
const SETTINGS = {
  epochs: [3, positiveInteger, 'Passes over the data'],
  batch: [4, positiveInteger, 'Examples that are in memory at once'],
  accumulate: [1, positiveInteger, 'Batches in a step'],
  length: [1024, length, 'The most tokens of an example'],
  lr: [5e-4, positive, 'The learning rate at its highest'],
  rank: [16, positiveInteger, 'The rank of the factors'],
  alpha: [32, positive, 'Their product is multiplied by alpha / rank'],
  dropout: [0, fraction, 'The chance of dropping one of their inputs'],
  holdout: [0.1, fraction, 'The share of the data that only measures the loss'],
  seed: [0, nonNegativeInteger, 'Decides the first factors, what is held out and the order'],
} as const;

export type Settings = Record<keyof typeof SETTINGS, number>;

const NAMES = Object.keys(SETTINGS) as (keyof Settings)[];

/** It has no default of its own, as a resumed run takes its checkpoint's. */
export function settingFlag<Name extends keyof Settings>(name: Name) {
  const [usual, parse, help] = SETTINGS[name];
  return new Option(`--${name} <n>` as const, `${help} (default: ${usual})`).argParser(parse);
}

/** The defaults fill in what is not given. It throws at a value that its flag would refuse. */
export function settingsFrom(given: Partial<Settings>): Settings {
  const entries = NAMES.map((name) => [name, SETTINGS[name][1](String(given[name] ?? SETTINGS[name][0]))]);
  return Object.fromEntries(entries);
}

export function namesIn(text: string): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.includes('')) throw new InvalidArgumentError('It takes names with commas between them.');
  return names;
}
