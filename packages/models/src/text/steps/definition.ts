import type { Config } from '../../model/config.js';

/** `tokenizer.json`, or one of its steps. */
export type Definition = Record<string, unknown>;

/** The ways to build a step, by its `type`. */
export type Builders<Step> = Record<string, (step: Config) => Step | Promise<Step>>;

export async function build<Step>(step: Config, builders: Builders<Step>): Promise<Step> {
  return step.choice('type', builders)(step);
}

/** The objects of a list, such as the parts of a `Sequence`. */
export function partsOf(step: Config, key: string): Config[] {
  const list = step.toJSON()[key];
  if (!Array.isArray(list)) step.refuse(key, 'it must be a list');
  return list.map((part) => step.with({ [key]: part }).section(key));
}

export function literal(text: string): string {
  return text.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&');
}

/** A step's `pattern`, which is a string or a regular expression in Oniguruma's dialect. */
export async function patternOf(step: Config): Promise<RegExp> {
  const pattern = step.section('pattern');
  if (pattern.has('String')) return new RegExp(literal(pattern.text('String', '')), 'gu');
  if (!pattern.has('Regex')) step.refuse('pattern', 'it must have a String or a Regex');
  // Loaded on first use, since many tokenizers have no such pattern.
  const { toRegExp } = await import('oniguruma-to-es');
  try {
    return toRegExp(pattern.text('Regex', ''), { global: true });
  } catch (error) {
    return pattern.refuse('Regex', `it cannot be read: ${(error as Error).message}`);
  }
}

/** When SentencePiece's mark for a space is put before a text: `first` spares the text after an added token. */
export function prependSchemeOf(step: Config): 'always' | 'first' | 'never' {
  const schemes = { always: 'always', first: 'first', never: 'never' } as const;
  return step.choice('prepend_scheme', schemes, step.flag('add_prefix_space', true) ? 'always' : 'never');
}
