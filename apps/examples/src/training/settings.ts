import { decimal, integer, type ValueType } from '../command.js';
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

function narrowed(type: ValueType<number>, expected: string, accepts: (value: number) => boolean): ValueType<number> {
  const parse = (text: string) => {
    const value = type.parse(text);
    return value !== undefined && accepts(value) ? value : undefined;
  };
  return { ...type, expected, parse };
}

const count = integer({ min: 1 });

// A flag has no default of its own, as a resumed run takes its checkpoint's.
const flag = (name: keyof Settings, type: ValueType<number>, help: string) => ({
  type,
  help: `${help} (default: ${USUAL_SETTINGS[name]})`,
});

export const settingFlags = {
  steps: flag('steps', count, 'The step at which to end'),
  batch: flag('batch', count, 'Stretches of text in a step'),
  context: flag('context', count, 'Characters in a stretch'),
  layers: flag('layers', count, 'Transformer blocks'),
  width: flag(
    'width',
    narrowed(count, `a multiple of ${HEAD_WIDTH}`, (width) => width % HEAD_WIDTH === 0),
    'Features of a character',
  ),
  dropout: flag(
    'dropout',
    narrowed(decimal({ min: 0 }), 'a number from 0 to below 1', (p) => p < 1),
    'The chance of dropping a feature',
  ),
  lr: flag('lr', decimal({ min: 0 }), 'The learning rate at its highest'),
  seed: flag('seed', integer({ min: 0 }), 'Decides the first weights, the batches and the samples'),
} satisfies Record<keyof Settings, unknown>;

export const SETTING_NAMES = Object.keys(settingFlags) as (keyof Settings)[];
