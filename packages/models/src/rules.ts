import { ArgumentError } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/backend';

/** What an option's value must be, in words and as a test. */
export type Rule = readonly [expected: string, holds: (value: unknown) => boolean];

export const isWhole = (value: unknown, least: number) => Number.isSafeInteger(value) && (value as number) >= least;

export const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];
export const COUNT: Rule = ['a whole number above 0', (value) => isWhole(value, 1)];
export const SIGNAL: Rule = ['an AbortSignal', (value) => value instanceof AbortSignal];

export function oneOf(names: readonly unknown[]): Rule {
  return [`one of ${[...new Set(names)].join(', ')}`, (value) => names.includes(value)];
}

/** Throws at an option that has no rule, or breaks it. */
export function checkRules<Options extends object>(
  caller: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
): void {
  checkOptions(caller, options, Object.keys(rules) as (keyof Options)[]);
  for (const [name, value] of Object.entries(options)) {
    const [expected, holds] = rules[name as keyof Options];
    if (value !== undefined && !holds(value)) {
      throw new ArgumentError(`${caller}: ${name} must be ${expected}, but is ${show(value)}`);
    }
  }
}

export function isList(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Symbol.iterator in value;
}

/** Text is escaped, since a line break is a likely stop token. */
export function show(value: unknown): string {
  return typeof value === 'string' ? JSON.stringify(value) : describe(value);
}
