import { attribute, capitalize, methodOf, percentFormat, slice, subscript } from './methods.js';
import {
  type Callable,
  callable,
  compare,
  contains,
  equals,
  Float,
  fail,
  isDict,
  isNumber,
  isTrue,
  itemsOf,
  numberOf,
  pairsOf,
  str,
  Tuple,
  textOf,
  toJson,
  type Value,
} from './values.js';

// Jinja's tests and filters. Each takes its operand first.

export const COMPARISONS: Record<string, (a: Value, b: Value) => boolean> = {
  '==': equals,
  '!=': (a, b) => !equals(a, b),
  '<': (a, b) => compare(a, b) < 0,
  '<=': (a, b) => compare(a, b) <= 0,
  '>': (a, b) => compare(a, b) > 0,
  '>=': (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
};

const hasItems = (value: Value) =>
  value === undefined || typeof value === 'string' || Array.isArray(value) || isDict(value);
const callMethod = (name: string, value: Value, ...args: Value[]) => methodOf(str(value), name)?.(args, new Map());

export const TESTS: Record<string, (value: Value, other: Value) => boolean> = {
  ...COMPARISONS,
  boolean: (value) => typeof value === 'boolean',
  callable: (value) => typeof value === 'function',
  defined: (value) => value !== undefined,
  divisibleby: (value, divisor) => numberOf(value) % numberOf(divisor) === 0,
  eq: equals,
  equalto: equals,
  even: (value) => numberOf(value) % 2 === 0,
  false: (value) => value === false,
  float: (value) => value instanceof Float,
  ge: COMPARISONS['>='],
  gt: COMPARISONS['>'],
  integer: (value) => typeof value === 'number',
  iterable: hasItems,
  le: COMPARISONS['<='],
  lower: (value) => isTrue(callMethod('islower', value)),
  lt: COMPARISONS['<'],
  mapping: isDict,
  ne: COMPARISONS['!='],
  none: (value) => value === null,
  number: isNumber,
  odd: (value) => numberOf(value) % 2 !== 0,
  sameas: (value, other) => value === other,
  sequence: hasItems,
  string: (value) => typeof value === 'string',
  true: (value) => value === true,
  undefined: (value) => value === undefined,
  upper: (value) => isTrue(callMethod('isupper', value)),
};

function entryOf<Entry>(table: Record<string, Entry>, kind: string, name: Value): Entry {
  return Object.hasOwn(table, str(name)) ? table[str(name)] : fail(`the ${kind} ${str(name)} is not supported`);
}

/** The filter of a name, or a test if that is `is NAME` or `is not NAME`. */
export function filterOf(name: string): Callable {
  const [, not, test] = /^is (not )?(.*)/.exec(name) ?? [];
  return test
    ? ([value, other]) => entryOf(TESTS, 'test', test)(value, other) === !not
    : entryOf(FILTERS, 'filter', name);
}

/** Follows a path such as `function.name`. */
function pick(item: Value, path: Value = null): Value {
  const keys = path === null ? [] : str(path).split('.');
  return keys.reduce((owner: Value, key) => subscript(owner, /^\d+$/.test(key) ? Number(key) : key), item);
}

/** What an item is sorted and compared by. */
function keyOf(item: Value, keepsCase: Value, path: Value): Value {
  const key = pick(item, path);
  return typeof key === 'string' && !isTrue(keepsCase) ? key.toLowerCase() : key;
}

function sort(items: Value, reverses: Value, keepsCase: Value, path: Value): Value[] {
  const sign = isTrue(reverses) ? -1 : 1;
  return itemsOf(items).sort((a, b) => sign * compare(keyOf(a, keepsCase, path), keyOf(b, keepsCase, path)));
}

const selecting =
  (wanted: boolean, hasPath: boolean): Callable =>
  ([items, ...args]) => {
    const [path, test, other] = hasPath ? args : [null, ...args];
    const passes = test === undefined ? isTrue : entryOf(TESTS, 'test', test);
    return itemsOf(items ?? []).filter((item) => passes(pick(item, path), other) === wanted);
  };

function parseNumber(value: Value): number | undefined {
  if (isNumber(value)) return numberOf(value);
  return typeof value === 'string' && /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(value)
    ? Number(value)
    : undefined;
}

const onText = (method: string, names = '') =>
  callable(`text ${names}`, (text, ...args) => callMethod(method, text, ...args));
const length: Callable = ([value]) => itemsOf(value).length;
const fallback = callable('value default_value boolean', (value, other = '', byTruth) =>
  value === undefined || (isTrue(byTruth) && !isTrue(value)) ? other : value,
);
const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': '#34', "'": '#39' };
const escapeHtml: Callable = ([value]) => str(value).replace(/[&<>"']/g, (character) => `&${ENTITIES[character]};`);

const FILTERS: Record<string, Callable> = {
  abs: ([value]) => (value instanceof Float ? new Float(Math.abs(value.value)) : Math.abs(numberOf(value))),
  attr: ([value, name]) => attribute(value, textOf(name)),
  capitalize: onText('capitalize'),
  count: length,
  d: fallback,
  default: fallback,
  dictsort: callable('dict case_sensitive by reverse', (dict, keepsCase, by, reverses) =>
    sort(pairsOf(dict), reverses, keepsCase, by === 'value' ? 1 : 0),
  ),
  e: escapeHtml,
  escape: escapeHtml,
  first: ([items]) => itemsOf(items)[0],
  float: callable('value default', (value, other = new Float(0)) => {
    const number = parseNumber(value);
    return number === undefined ? other : new Float(number);
  }),
  format: ([text, ...args], named) => percentFormat(str(text), named.size > 0 ? named : Tuple.from(args)),
  indent: callable('text width first blank', (text, width = 4, first, blank) => {
    const indent = typeof width === 'string' ? width : ' '.repeat(numberOf(width));
    const lines = itemsOf(callMethod('splitlines', `${textOf(text)}\n`)).map(str);
    return lines.map((line, i) => (isTrue(i === 0 ? first : line || blank) ? indent + line : line)).join('\n');
  }),
  int: callable('value default', (value, other = 0) => {
    const number = parseNumber(value);
    return number === undefined ? other : Math.trunc(number);
  }),
  items: ([dict]) => (dict === undefined ? [] : pairsOf(dict)),
  join: callable('items d attribute', (items, separator, path) =>
    itemsOf(items)
      .map((item) => str(pick(item, path)))
      .join(str(separator)),
  ),
  last: ([items]) => itemsOf(items).at(-1),
  length,
  list: ([items]) => itemsOf(items),
  lower: onText('lower'),
  map: ([items, filter, ...args], named) =>
    itemsOf(items ?? []).map((item) => {
      if (filter !== undefined) return filterOf(str(filter))([item, ...args], named);
      const picked = pick(item, named.get('attribute'));
      return picked === undefined ? named.get('default') : picked;
    }),
  max: callable('items case_sensitive attribute', (items, keepsCase, path) => sort(items, true, keepsCase, path)[0]),
  min: callable('items case_sensitive attribute', (items, keepsCase, path) => sort(items, false, keepsCase, path)[0]),
  reject: selecting(false, false),
  rejectattr: selecting(false, true),
  replace: callable('text old new count', (text, old, fresh, count) =>
    callMethod('replace', text, str(old), str(fresh), count),
  ),
  reverse: ([items]) => slice(typeof items === 'string' ? items : itemsOf(items), null, null, -1),
  safe: ([value]) => str(value),
  select: selecting(true, false),
  selectattr: selecting(true, true),
  sort: callable('items reverse case_sensitive attribute', sort),
  string: ([value]) => str(value),
  sum: callable('items attribute start', (items, path, start = 0) => {
    const terms = [start, ...itemsOf(items).map((item) => pick(item, path))];
    const total = terms.reduce((sum: number, term) => sum + numberOf(term), 0);
    return terms.some((term) => term instanceof Float) ? new Float(total) : total;
  }),
  title: ([value]) => str(value).replace(/[^-\p{White_Space}({[<]+/gu, capitalize),
  tojson: callable('value ensure_ascii indent separators sort_keys', toJson),
  trim: onText('strip', 'chars'),
  unique: callable('items case_sensitive attribute', (items, keepsCase, path) => {
    const keys = itemsOf(items).map((item) => keyOf(item, keepsCase, path));
    return itemsOf(items).filter((_, i) => keys.findIndex((key) => equals(key, keys[i])) === i);
  }),
  upper: onText('upper'),
  wordcount: ([value]) => str(value).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0,
};
