import { ArgumentError, type DType } from '@tensorloom/core';
import { checkOptions, describe, isFloat } from '@tensorloom/core/backend';

type Rule = readonly [expected: string, holds: (value: unknown) => boolean];

const TEXT: Rule = ['a string', (value) => typeof value === 'string'];
const CALLBACK: Rule = ['a function', (value) => typeof value === 'function'];

/** An option means the same in every call that takes it. */
const RULES = {
  device: ['a device from `await getDevice(name)`', (value) => typeof Object(value).synchronize === 'function'],
  dtype: ["'float16', 'float32' or 'float64'", (value) => isFloat(value as DType)],
  filter: CALLBACK,
  onProgress: CALLBACK,
  signal: ['an AbortSignal', (value) => typeof Object(value).throwIfAborted === 'function'],
  revision: TEXT,
  cacheDir: TEXT,
  endpoint: TEXT,
  retries: ['a whole number, 0 or more', (value) => Number.isInteger(value) && (value as number) >= 0],
  timeout: ['a number of milliseconds above 0', (value) => typeof value === 'number' && value > 0],
  token: TEXT,
} satisfies Record<string, Rule>;

/** Throws at an option that is not among `known`, or whose value is of the wrong kind. */
export function checkReadOptions<Options extends object>(
  caller: string,
  options: Options,
  known: (keyof Options & keyof typeof RULES)[],
): void {
  checkOptions(caller, options, known);
  for (const name of known) {
    const [expected, holds] = RULES[name];
    const value = options[name];
    if (value === undefined || holds(value)) continue;
    throw new ArgumentError(`${caller}: ${name} must be ${expected}, but is ${describe(value)}`);
  }
}
