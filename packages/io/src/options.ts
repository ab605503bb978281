import { ArgumentError, type DType } from '@tensorloom/core';
import { checkRules, isFloat, RULES, type Rule } from '@tensorloom/core/toolkit';

/** An option means the same in every call that takes it. */
const OPTIONS = {
  device: ['a device from `await getDevice(name)`', (value) => typeof Object(value).synchronize === 'function'],
  dtype: ["'float16', 'bfloat16', 'float32' or 'float64'", (value) => isFloat(value as DType)],
  file: RULES.text,
  filter: RULES.callback,
  keepsType: RULES.callback,
  onProgress: RULES.callback,
  signal: RULES.signal,
  revision: RULES.text,
  cacheDir: RULES.text,
  endpoint: RULES.text,
  retries: RULES.whole,
  timeout: ['a number of milliseconds above 0', (value) => typeof value === 'number' && value > 0],
  token: RULES.text,
} satisfies Record<string, Rule>;

/** Whether `filter` lets a tensor through. A promise would count as yes, whatever it came to. */
export function isWanted(name: string, filter?: (name: string) => boolean): boolean {
  const answer: unknown = filter ? filter(name) : true;
  if (answer instanceof Promise) throw new ArgumentError('filter must answer at once, but it gave a promise');
  return Boolean(answer);
}

/** Throws at an option that is not among `known`, or whose value is of the wrong kind. */
export function checkReadOptions<Options extends object>(
  caller: string,
  options: Options,
  known: (keyof Options & keyof typeof OPTIONS)[],
): void {
  checkRules<object>(caller, options, Object.fromEntries(known.map((name) => [name, OPTIONS[name]])));
}
