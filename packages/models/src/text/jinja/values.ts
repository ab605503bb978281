// Python's values as a template sees them. `null` is None, and `undefined` is Jinja's Undefined.

export type Value = undefined | null | boolean | number | Float | string | Value[] | Dict | Callable;
export type Dict = Map<Value, Value>;
export type Callable = (args: Value[], named: Dict) => Value;

/** A plain number is an int. */
export class Float {
  constructor(readonly value: number) {}
}
export class Tuple extends Array<Value> {}
/** The one kind of object whose attributes a template may set. */
export class Namespace extends Map<Value, Value> {}

export function fail(message: string): never {
  throw new Error(message);
}

/** Takes data as JSON would carry it to Python, so a field that is `undefined` is absent. */
export function fromJson(data: unknown): Value {
  if (typeof data === 'number') return Number.isInteger(data) ? data : new Float(data);
  if (typeof data === 'function') return (args) => fromJson(data(...args) ?? null);
  if (Array.isArray(data)) return Array.from(data, (item) => fromJson(item ?? null));
  if (typeof data !== 'object' || data === null) return data as Value;
  if ('toJSON' in data && typeof data.toJSON === 'function') return fromJson(data.toJSON());
  const fields = Object.entries(data).filter(([, field]) => field !== undefined);
  return new Map(fields.map(([key, field]) => [key, fromJson(field)]));
}

/** A function whose parameters can also be given by these names. */
export function callable(names: string, body: (...args: Value[]) => Value): Callable {
  return (args, named) => {
    const all = [...args];
    for (const [name, value] of named) {
      const index = names.split(' ').indexOf(String(name));
      all[index >= 0 ? index : fail(`there is no parameter ${name}`)] = value;
    }
    return body(...all);
  };
}

export function kindOf(value: Value): string {
  if (value === undefined || value === null) return value === null ? 'none' : 'an undefined value';
  return Array.isArray(value)
    ? 'a list'
    : value instanceof Map
      ? 'a dict'
      : `a ${isNumber(value) ? 'number' : typeof value}`;
}

export const isNumber = (value: Value) =>
  typeof value === 'number' || typeof value === 'boolean' || value instanceof Float;
export const isDict = (value: Value): value is Dict => value instanceof Map && !(value instanceof Namespace);

export function numberOf(value: Value): number {
  if (value instanceof Float) return value.value;
  return isNumber(value) ? Number(value) : fail(`${kindOf(value)} is not a number`);
}

export function textOf(value: Value): string {
  return typeof value === 'string' ? value : fail(`${kindOf(value)} is not a string`);
}

export function isTrue(value: Value): boolean {
  if (Array.isArray(value) || isDict(value)) return itemsOf(value).length > 0;
  return value instanceof Float ? value.value !== 0 : Boolean(value);
}

/** What a loop goes through. */
export function itemsOf(value: Value): Value[] {
  if (Array.isArray(value) || typeof value === 'string') return [...value];
  if (isDict(value)) return [...value.keys()];
  return value === undefined ? [] : fail(`${kindOf(value)} is not iterable`);
}

export function pairsOf(value: Value): Value[] {
  return isDict(value) ? Array.from(value, (pair) => Tuple.from(pair)) : fail(`${kindOf(value)} is not a dict`);
}

export function equals(a: Value, b: Value): boolean {
  if (isNumber(a) && isNumber(b)) return numberOf(a) === numberOf(b);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.constructor === b.constructor && a.length === b.length && a.every((item, i) => equals(item, b[i]));
  }
  if (isDict(a) && isDict(b)) return a.size === b.size && [...a].every(([key, item]) => equals(item, b.get(key)));
  return a === b;
}

/** Below 0 if `a` comes first, and above 0 if `b` does. */
export function compare(a: Value, b: Value): number {
  if (typeof a === 'string' && typeof b === 'string') return Number(a > b) - Number(a < b);
  if (!Array.isArray(a) || !Array.isArray(b)) return numberOf(a) - numberOf(b);
  const at = a.findIndex((item, i) => i < b.length && !equals(item, b[i]));
  return at < 0 ? a.length - b.length : compare(a[at], b[at]);
}

export function contains(whole: Value, part: Value): boolean {
  return typeof whole === 'string' ? whole.includes(textOf(part)) : itemsOf(whole).some((item) => equals(item, part));
}

/** Python's `str`. */
export function str(value: Value): string {
  return typeof value === 'string' ? value : value === undefined ? '' : repr(value);
}

const ESCAPES: Record<string, string> = { '\n': 'n', '\r': 'r', '\t': 't', '\\': '\\', "'": "'" };
const hex = (code: number, digits: number) => code.toString(16).padStart(digits, '0');

export function repr(value: Value): string {
  if (typeof value === 'string') {
    const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
    const escaped = value.replace(new RegExp(String.raw`(?! )[\p{C}\p{Z}\\${quote}]`, 'gu'), (character) => {
      const code = character.codePointAt(0) ?? 0;
      const number = code < 0x100 ? `x${hex(code, 2)}` : code < 0x10000 ? `u${hex(code, 4)}` : `U${hex(code, 8)}`;
      return `\\${ESCAPES[character] ?? number}`;
    });
    return quote + escaped + quote;
  }
  if (value instanceof Float) {
    const size = Math.abs(value.value);
    if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.value.toExponential().replace(/(?<=e.)\d$/, '0$&');
    return Number.isInteger(size) ? value.value.toFixed(1) : String(value.value);
  }
  if (value instanceof Tuple) return `(${value.map(repr).join(', ')}${value.length === 1 ? ',' : ''})`;
  if (Array.isArray(value)) return `[${value.map(repr).join(', ')}]`;
  if (value instanceof Map) return `{${Array.from(value, (pair) => pair.map(repr).join(': ')).join(', ')}}`;
  if (typeof value === 'function') return fail('a function cannot be printed');
  return typeof value === 'boolean'
    ? value
      ? 'True'
      : 'False'
    : value === null
      ? 'None'
      : String(value ?? 'Undefined');
}

/** Python's `json.dumps`, with its parameters in the order that transformers gives them. */
export function toJson(root: Value, asciiOnly: Value, indent: Value = null, separators?: Value, sorts?: Value): string {
  const [comma, colon] = separators ? itemsOf(separators).map(textOf) : [indent === null ? ', ' : ',', ': '];
  const step = indent === null ? '' : typeof indent === 'string' ? indent : ' '.repeat(numberOf(indent));
  const write = (value: Value, line: string): string => {
    const inner = line + step;
    const join = (parts: string[]) => (parts.length > 0 ? inner + parts.join(comma + inner) + line : '');
    if (Array.isArray(value)) return `[${join(Array.from(value, (item) => write(item, inner)))}]`;
    if (isDict(value)) {
      const keys = isTrue(sorts) ? itemsOf(value).sort(compare) : itemsOf(value);
      return `{${join(keys.map((key) => JSON.stringify(String(key)) + colon + write(value.get(key), inner)))}}`;
    }
    if (value instanceof Float) return repr(value);
    return JSON.stringify(value) ?? fail(`${kindOf(value)} cannot be written as JSON`);
  };
  const json = write(root, indent === null ? '' : '\n');
  return isTrue(asciiOnly) ? json.replace(/[\x7f-\uffff]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`) : json;
}
