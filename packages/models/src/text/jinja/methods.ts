import {
  type Callable,
  callable,
  type Dict,
  equals,
  fail,
  isDict,
  isTrue,
  itemsOf,
  kindOf,
  numberOf,
  pairsOf,
  repr,
  str,
  Tuple,
  textOf,
  type Value,
} from './values.js';

// The methods and subscripts of Python's strings, lists and dicts. A string counts in characters, not in UTF-16 units.

/** Python's white space has U+001C to U+001F and U+0085, and lacks U+FEFF. */
const SPACE = String.raw`\p{White_Space}\x1c-\x1f`;
const LINE_END = String.raw`\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]`;
const pattern = (source: string) => new RegExp(source, 'gu');

function strip(text: string, characters: Value, sides: 'left' | 'right' | 'both'): string {
  const [letters, space] = [[...text], new RegExp(`[${SPACE}]`, 'u')];
  const stays = (letter: string) =>
    !((characters ?? null) === null ? space.test(letter) : textOf(characters).includes(letter));
  const start = sides === 'right' ? 0 : Math.max(0, letters.findIndex(stays));
  return letters.some(stays)
    ? letters.slice(start, sides === 'left' ? undefined : letters.findLastIndex(stays) + 1).join('')
    : '';
}

function split(text: string, separator: Value = null, most: Value = -1): string[] {
  const limit = numberOf(most) < 0 ? Infinity : numberOf(most);
  if (separator === null) {
    const words = [...text.matchAll(pattern(`[^${SPACE}]+`))].slice(0, limit + 1);
    return words.map((word, i) => (i < limit ? word[0] : text.slice(word.index)));
  }
  const parts = text.split(textOf(separator) || fail('the separator is empty'));
  return parts.length > limit ? [...parts.slice(0, limit), parts.slice(limit).join(textOf(separator))] : parts;
}

const reversed = (text: string) => [...text].reverse().join('');

function rsplit(text: string, separator: Value = null, most?: Value): string[] {
  return split(reversed(text), separator === null ? null : reversed(textOf(separator)), most)
    .map(reversed)
    .reverse();
}

/** Python's `[start:stop:step]`. */
export function slice(value: Value, start: Value = null, stop: Value = null, stride: Value = null): Value {
  if (typeof value !== 'string' && !Array.isArray(value)) return fail(`${kindOf(value)} cannot be sliced`);
  const [items, step] = [itemsOf(value), numberOf(stride ?? 1) || fail('the step of a slice is 0')];
  const [least, most] = step > 0 ? [0, items.length] : [-1, items.length - 1];
  const place = (index: number) => Math.min(most, Math.max(least, index < 0 ? index + items.length : index));
  const from = start === null ? (step > 0 ? least : most) : place(numberOf(start));
  const until = stop === null ? (step > 0 ? most : least) : place(numberOf(stop));
  const kept = Array.from({ length: Math.ceil((until - from) / step) }, (_, i) => items[from + i * step]);
  return typeof value === 'string' ? kept.join('') : kept;
}

function find(text: string, how: 'indexOf' | 'lastIndexOf', [part, start, stop]: Value[]): number {
  const stretch = textOf(slice(text, start, stop));
  const at = stretch[how](textOf(part));
  return at < 0 ? -1 : [...textOf(slice(text, 0, start ?? 0))].length + [...stretch.slice(0, at)].length;
}

function hasEnd(text: string, how: 'startsWith' | 'endsWith', [ends, start, stop]: Value[]): boolean {
  return (Array.isArray(ends) ? ends : [ends]).some((end) => textOf(slice(text, start, stop))[how](textOf(end)));
}

const found = (index: number) => (index >= 0 ? index : fail('the value is not there'));
const filler = (text: string, width: Value, fill: Value = ' ') =>
  textOf(fill).repeat(Math.max(0, numberOf(width) - [...text].length));
export const capitalize = (text: string) => text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());

/** Python's `text % values`. */
export function percentFormat(text: string, values: Value): string {
  const queue = values instanceof Tuple ? [...values] : [values];
  return text.replace(/%(?:\((\w+)\))?(0?)(\d*)(?:\.(\d+))?(.)/g, (all, key, zero, width, digits = 6, kind) => {
    if (kind === '%') return '%';
    if (!'srdif'.includes(kind)) fail(`the format ${all} is not supported`);
    const value = key ? subscript(values, key) : queue.shift();
    const number = () => (kind === 'f' ? numberOf(value).toFixed(Number(digits)) : String(Math.trunc(numberOf(value))));
    return (kind === 's' ? str(value) : kind === 'r' ? repr(value) : number()).padStart(Number(width), zero || ' ');
  });
}

function format(text: string, args: Value[], named: Dict): string {
  let next = 0;
  return text.replace(/\{\{|\}\}|\{([^{}]*)\}/g, (all, key?: string) => {
    if (key === undefined) return all[0];
    const value = /^\d*$/.test(key) ? args[key ? Number(key) : next++] : named.get(key);
    return value === undefined ? fail(`format has no value for ${all}`) : str(value);
  });
}

const STRING_METHODS: Record<string, (text: string, ...args: Value[]) => Value> = {
  capitalize,
  count: (text, part) => split(text, part).length - 1,
  endswith: (text, ...args) => hasEnd(text, 'endsWith', args),
  find: (text, ...args) => find(text, 'indexOf', args),
  index: (text, ...args) => found(find(text, 'indexOf', args)),
  isalnum: (text) => /^[\p{L}\p{N}]+$/u.test(text),
  isalpha: (text) => /^\p{L}+$/u.test(text),
  isdigit: (text) => /^[\p{Nd}²³¹⁰⁴-⁹₀-₉]+$/u.test(text),
  islower: (text) => text === text.toLowerCase() && text !== text.toUpperCase(),
  isnumeric: (text) => /^\p{N}+$/u.test(text),
  isspace: (text) => pattern(`^[${SPACE}]+$`).test(text),
  isupper: (text) => text === text.toUpperCase() && text !== text.toLowerCase(),
  join: (text, items) => itemsOf(items).map(textOf).join(text),
  ljust: (text, width, fill) => text + filler(text, width, fill),
  lower: (text) => text.toLowerCase(),
  lstrip: (text, characters) => strip(text, characters, 'left'),
  partition(text, separator) {
    const [before, after] = split(text, separator, 1);
    return Tuple.of(before, after === undefined ? '' : separator, after ?? '');
  },
  removeprefix: (text, start) => (text.startsWith(textOf(start)) ? text.slice(textOf(start).length) : text),
  removesuffix: (text, end) => (end && text.endsWith(textOf(end)) ? text.slice(0, -textOf(end).length) : text),
  replace(text, old, fresh, count) {
    const [parts, limit] = [old === '' ? ['', ...text, ''] : text.split(textOf(old)), numberOf(count ?? -1)];
    return parts.reduce((all, part, i) => all + textOf(limit < 0 || i <= limit ? fresh : old) + part);
  },
  rfind: (text, ...args) => find(text, 'lastIndexOf', args),
  rindex: (text, ...args) => found(find(text, 'lastIndexOf', args)),
  rjust: (text, width, fill) => filler(text, width, fill) + text,
  rpartition(text, separator) {
    const [after, before] = rsplit(text, separator, 1).reverse();
    return Tuple.of(before ?? '', before === undefined ? '' : separator, after);
  },
  rsplit,
  rstrip: (text, characters) => strip(text, characters, 'right'),
  split,
  splitlines(text, keepsEnds) {
    const parts = text.split(pattern(`(${LINE_END})`));
    const isLine = (i: number) => i % 2 === 0 && (i < parts.length - 1 || parts[i] !== '');
    return parts.flatMap((line, i) => (isLine(i) ? line + ((isTrue(keepsEnds) && parts[i + 1]) || '') : []));
  },
  startswith: (text, ...args) => hasEnd(text, 'startsWith', args),
  strip: (text, characters) => strip(text, characters, 'both'),
  title: (text) => text.replace(/\p{Cased}+/gu, capitalize),
  upper: (text) => text.toUpperCase(),
  zfill: (text, width) => text.replace(/^[+-]?/, (sign) => sign + filler(text, width, '0')),
};

/** The few that take arguments by name. */
const PARAMETERS: Record<string, string> = {
  replace: 'old new count',
  rsplit: 'sep maxsplit',
  split: 'sep maxsplit',
  splitlines: 'keepends',
};

const DICT_METHODS: Record<string, (dict: Dict, ...args: Value[]) => Value> = {
  copy: (dict) => dict,
  get: (dict, key, fallback = null) => (dict.has(key) ? dict.get(key) : fallback),
  items: pairsOf,
  keys: itemsOf,
  values: (dict) => [...dict.values()],
};

const LIST_METHODS: Record<string, (list: Value[], ...args: Value[]) => Value> = {
  copy: (list) => list,
  count: (list, item) => list.filter((each) => equals(each, item)).length,
  index: (list, item) => found(list.findIndex((each) => equals(each, item))),
};

export function methodOf(owner: Value, name: string): Callable | undefined {
  const bind = <Owner>(methods: Record<string, (owner: Owner, ...args: Value[]) => Value>, self: Owner) =>
    Object.hasOwn(methods, name)
      ? callable(PARAMETERS[name] ?? '', (...args) => methods[name](self, ...args))
      : undefined;
  if (typeof owner !== 'string')
    return isDict(owner) ? bind(DICT_METHODS, owner) : Array.isArray(owner) ? bind(LIST_METHODS, owner) : undefined;
  return name === 'format' ? (args, named) => format(owner, args, named) : bind(STRING_METHODS, owner);
}

/** `owner[key]`, which falls back on a method. */
export function subscript(owner: Value, key: Value): Value {
  if (owner === undefined) return fail(`an undefined value has no ${repr(key)}`);
  if (owner instanceof Map && owner.has(key)) return owner.get(key);
  if (typeof key === 'string') return methodOf(owner, key);
  if (typeof key !== 'number') return undefined;
  return Array.isArray(owner) ? owner.at(key) : typeof owner === 'string' ? [...owner].at(key) : undefined;
}

/** `owner.name`, where a method comes first. */
export function attribute(owner: Value, name: string): Value {
  return methodOf(owner, name) ?? subscript(owner, name);
}
