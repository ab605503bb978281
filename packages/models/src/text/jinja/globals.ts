import { callable, type Dict, fail, isDict, itemsOf, Namespace, numberOf, str, textOf, type Value } from './values.js';

/** Jinja's sandbox refuses a longer range. */
const LONGEST_RANGE = 100_000;

function entriesOf([source]: Value[], named: Dict): [Value, Value][] {
  return [...(isDict(source) ? source : (itemsOf(source).map(itemsOf) as [Value, Value][])), ...named];
}

function range(args: Value[]): number[] {
  const [start, stop, step = 1] = (args.length === 1 ? [0, ...args] : args).map(numberOf);
  const length = Math.ceil((stop - start) / step);
  if (!(length <= LONGEST_RANGE)) fail(`a range may have at most ${LONGEST_RANGE} items`);
  return Array.from({ length }, (_, i) => start + i * step);
}

/** In English, as Python has it unless a program sets a locale. */
function strftime(date: Date, format: string): string {
  const name = (options: Intl.DateTimeFormatOptions) => date.toLocaleDateString('en-US', options);
  const fields: Record<string, () => string | number> = {
    '%': () => '%',
    A: () => name({ weekday: 'long' }),
    a: () => name({ weekday: 'short' }),
    B: () => name({ month: 'long' }),
    b: () => name({ month: 'short' }),
    d: () => date.getDate(),
    F: () => strftime(date, '%Y-%m-%d'),
    H: () => date.getHours(),
    I: () => date.getHours() % 12 || 12,
    M: () => date.getMinutes(),
    m: () => date.getMonth() + 1,
    p: () => (date.getHours() < 12 ? 'AM' : 'PM'),
    S: () => date.getSeconds(),
    T: () => strftime(date, '%H:%M:%S'),
    Y: () => date.getFullYear(),
    y: () => date.getFullYear() % 100,
  };
  return format.replace(/%(-?)(.)/g, (all, unpadded, letter) => {
    const field = fields[letter]?.() ?? all;
    return typeof field === 'number' && !unpadded ? String(field).padStart(2, '0') : String(field);
  });
}

/** What transformers gives every template. */
export const GLOBALS: Record<string, Value> = {
  true: true,
  True: true,
  false: false,
  False: false,
  none: null,
  None: null,
  dict: (args, named) => new Map(entriesOf(args, named)),
  namespace: (args, named) => new Namespace(entriesOf(args, named)),
  raise_exception: callable('message', (message) => fail(str(message))),
  range,
  strftime_now: callable('format', (format) => strftime(new Date(), textOf(format))),
};
