import { FormatError } from '@tensorloom/core';

// Both are far beyond any published model. They keep a damaged file from having us build for hours.
const MAX_SIZE = 2 ** 24;
const MAX_LAYERS = 1024;

/** Typed reads of a JSON file of settings, such as `config.json`. A setting that is absent or `null` takes its fallback. */
export class Config {
  readonly #settings: Record<string, unknown>;
  readonly #name: string;

  constructor(settings: Record<string, unknown>, name: string) {
    this.#settings = settings;
    this.#name = name;
  }

  /** The settings as plain data, in a copy. */
  toJSON(): Record<string, unknown> {
    return structuredClone(this.#settings);
  }

  /** These settings, with defaults for those that are absent. One that is `null` stays so, which often switches it off. */
  withDefaults(defaults: Record<string, unknown>): Config {
    const given = Object.entries(this.#settings).filter(([, value]) => value !== undefined);
    return new Config({ ...defaults, ...Object.fromEntries(given) }, this.#name);
  }

  /** These settings, with some replaced. */
  with(settings: Record<string, unknown>): Config {
    return new Config({ ...this.#settings, ...settings }, this.#name);
  }

  has(key: string): boolean {
    return (this.#settings[key] ?? null) !== null;
  }

  keys(): string[] {
    return Object.keys(this.#settings);
  }

  /** A whole number above zero. */
  size(key: string, fallback: number, most = MAX_SIZE): number {
    const value = this.#settings[key] ?? fallback;
    if (!isCount(value) || value === 0) this.refuse(key, 'it must be a whole number above 0');
    return value <= most ? value : this.refuse(key, `the limit is ${most}`);
  }

  /** A whole number, 0 or more. */
  count(key: string, fallback: number): number {
    const value = this.#settings[key] ?? fallback;
    return value === 0 ? 0 : this.size(key, fallback);
  }

  /** A number of layers. */
  layers(key: string, fallback: number): number {
    return this.size(key, fallback, MAX_LAYERS);
  }

  /** A number that is not negative. */
  number(key: string, fallback: number): number {
    const value = this.#settings[key] ?? fallback;
    return isNumber(value) && value >= 0 ? value : this.refuse(key, 'it must be a number, 0 or more');
  }

  /** A number above zero. Without a fallback, it must be there. */
  positive(key: string, fallback?: number): number {
    const value = this.#settings[key] ?? fallback;
    return isNumber(value) && value > 0 ? value : this.refuse(key, 'it must be a number above 0');
  }

  text(key: string, fallback: string): string {
    const value = this.#settings[key] ?? fallback;
    return typeof value === 'string' ? value : this.refuse(key, 'it must be a string');
  }

  /** The settings inside an object, or none if there is no such object. */
  section(key: string): Config {
    const value = this.#settings[key] ?? {};
    if (typeof value !== 'object' || Array.isArray(value)) this.refuse(key, 'it must be an object');
    return new Config(value as Record<string, unknown>, `${this.#name}, ${key}`);
  }

  /** Whether a setting is there, and neither false, zero nor empty. */
  isOn(key: string): boolean {
    const value = this.#settings[key];
    return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
  }

  flag(key: string, fallback: boolean): boolean {
    const value = this.#settings[key] ?? fallback;
    return typeof value === 'boolean' ? value : this.refuse(key, 'it must be true or false');
  }

  /** One token id or a list of them. */
  ids(key: string): number[] | undefined {
    if (!this.has(key)) return undefined;
    const ids = [this.#settings[key]].flat();
    return ids.every(isCount) ? ids : this.refuse(key, 'it must be a token id or a list of them');
  }

  /** A list of numbers that are not negative. */
  numbers(key: string): number[] | undefined {
    return this.#list(key, (item): item is number => isNumber(item) && item >= 0, 'numbers, 0 or more');
  }

  /** The entry of `choices` for each name of a list. */
  choices<T>(key: string, choices: Record<string, T>): T[] | undefined {
    const isKnown = (item: unknown): item is string => typeof item === 'string' && Object.hasOwn(choices, item);
    return this.#list(key, isKnown, Object.keys(choices).join(' or '))?.map((name) => choices[name]);
  }

  /** The entry of `choices` that the setting names. */
  choice<T>(key: string, choices: Record<string, T>, fallback?: string): T {
    const value = this.#settings[key] ?? fallback;
    if (typeof value === 'string' && Object.hasOwn(choices, value)) return choices[value];
    return this.refuse(key, `the supported values are ${Object.keys(choices).join(', ')}`);
  }

  /** Throws unless the list of names, if there is one, has one of `supported`. */
  requireAnyOf(key: string, supported: readonly string[]): void {
    const names = [this.#settings[key] ?? []].flat();
    if (names.length === 0 || supported.some((name) => names.includes(name))) return;
    this.refuse(key, `the supported values are ${supported.join(', ')}`);
  }

  /** Throws unless the name, or every name of the list, is one of `supported`. */
  requireAllOf(key: string, supported: readonly unknown[]): void {
    if ([this.#settings[key] ?? []].flat().every((name) => supported.includes(name))) return;
    this.refuse(key, `the supported values are ${supported.join(', ')}`);
  }

  /** Throws if any of these is switched on: to ignore it would be to compute something else. */
  requireOff(...keys: string[]): void {
    for (const key of keys) if (this.isOn(key)) this.refuse(key, 'that setting is not supported');
  }

  /** Throws a `FormatError` that names the file, the setting and its value, and ends in "but" and the reason. */
  refuse(key: string, reason: string): never {
    const value = this.#settings[key];
    const shown = typeof value === 'number' ? value : (JSON.stringify(value) ?? 'missing');
    throw new FormatError(`${this.#name}: ${key} is ${shown}, but ${reason}`);
  }

  #list<T>(key: string, isItem: (item: unknown) => item is T, items: string): T[] | undefined {
    const list = this.#settings[key] ?? undefined;
    if (list === undefined || (Array.isArray(list) && list.every(isItem))) return list;
    return this.refuse(key, `it must be a list of ${items}`);
  }
}

/** JSON has no infinity, but 1e999 is read as one. */
function isNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}
