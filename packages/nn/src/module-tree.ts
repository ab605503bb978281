import { ArgumentError, isTensor, Variable } from '@tensorloom/core';
import { describe, editCount, isOfOtherCopy } from '@tensorloom/core/toolkit';

type Entries = Iterable<readonly [key: unknown, child: unknown]>;

type MembersOf = (item: object) => Entries | undefined;

/** A module or a variable inside a module. */
export interface Member {
  /** The keys that lead to it, joined by dots. */
  readonly name: string;
  readonly item: object;
  /** Whether the way to it leads through modules and arrays alone. */
  readonly isDirect: boolean;
}

/** Something that the walk is inside. */
interface Level extends Member {
  readonly entries: Iterator<readonly [key: unknown, child: unknown]>;
  /** How many members had been found when it was entered. */
  readonly foundBefore: number;
  position: number;
}

/** The members of a module, and a way to tell that they are still the same without walking it again. */
export class ModuleTree {
  readonly members: Member[];
  readonly #walk: () => Member[];
  /** The `editCount` at which a walk last found these members. */
  #confirmedAt = editCount();
  /** What each array, plain object, Map and Set held then. Unlike modules, they do not report their changes. */
  #contents = new Map<object, unknown[]>();

  constructor(root: object, membersOf: MembersOf) {
    this.#walk = () => {
      this.#contents = new Map();
      return membersWithin(root, membersOf, (collection) => this.#contents.set(collection, contentsOf(collection)));
    };
    this.members = this.#walk();
  }

  isCurrent(): boolean {
    if (this.#confirmedAt === editCount() && this.#haveSameContents()) return true;
    this.#confirmedAt = -1;
    if (!sameMembers(this.members, this.#walk())) return false;
    this.#confirmedAt = editCount();
    return true;
  }

  #haveSameContents(): boolean {
    for (const [collection, before] of this.#contents) {
      const now = Array.isArray(collection) ? collection : contentsOf(collection);
      if (now.length !== before.length || !before.every((item, index) => Object.is(item, now[index]))) return false;
    }
    return true;
  }
}

function contentsOf(collection: object): unknown[] {
  if (Array.isArray(collection) || collection instanceof Set) return [...collection];
  const keyed = collection instanceof Map ? collection : new Map(Object.entries(collection));
  return [...keyed.keys(), ...keyed.values()];
}

/**
 * `root`, and the modules and variables that it holds in arrays, plain objects, Maps and Sets, in order. `membersOf` gives
 * the fields of a module, and nothing for any other object. It does not recurse, since a module may hold a linked list.
 */
function membersWithin(root: object, membersOf: MembersOf, onCollection: (collection: object) => void): Member[] {
  const found: Member[] = [];
  const levels: Level[] = [];
  /** What the walk is inside, as a field may point back to a parent, and data that has proved to hold no member. */
  const closed = new Set<object>();
  const visit = (name: string, item: object, isDirect: boolean) => {
    // It would pass for no variable, and so be neither trained nor saved.
    if (isOfOtherCopy(item)) throw new ArgumentError(`The module's field '${name}' holds ${describe(item)}`);
    const foundBefore = found.length;
    const fields = isTensor(item) ? undefined : membersOf(item);
    if (fields || item instanceof Variable) found.push({ name, item, isDirect });
    const entries = (fields ?? entriesOf(item))?.[Symbol.iterator]();
    if (!entries) return;
    if (!fields) onCollection(item);
    closed.add(item);
    const leadsDirectly = isDirect && (fields !== undefined || Array.isArray(item));
    levels.push({ name, item, isDirect: leadsDirectly, entries, foundBefore, position: -1 });
  };

  visit('', root, true);
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const next = level.entries.next();
    if (next.done) {
      levels.pop();
      if (found.length > level.foundBefore) closed.delete(level.item);
      continue;
    }
    level.position++;
    const [key, child] = next.value;
    if (typeof child !== 'object' || child === null || closed.has(child)) continue;
    // An item of a Set, or one whose key is an object, is named by its place.
    const part = Object(key) === key ? level.position : String(key);
    visit(level.name ? `${level.name}.${part}` : `${part}`, child, level.isDirect);
  }
  return found;
}

function entriesOf(item: object): Entries | undefined {
  if (Array.isArray(item) || item instanceof Map || item instanceof Set) return item.entries();
  if (isTensor(item)) return undefined;
  const prototype = Object.getPrototypeOf(item);
  return prototype === Object.prototype || prototype === null ? Object.entries(item) : undefined;
}

/** The variables among `members` by name. */
export function variablesOf(members: readonly Member[]): Map<string, Variable> {
  const variables = new Map<string, Variable>();
  for (const { name, item } of members) {
    if (!(item instanceof Variable)) continue;
    if ((variables.get(name) ?? item) !== item) {
      throw new ArgumentError(`The module has two variables named '${name}', and one would be lost. Rename a key.`);
    }
    variables.set(name, item);
  }
  return variables;
}

/** Those of `variables` that `includes` picks, each under its first name only. */
export function distinct(
  variables: ReadonlyMap<string, Variable>,
  includes: (variable: Variable) => boolean,
): Map<string, Variable> {
  const names = new Map<Variable, string>();
  for (const [name, variable] of variables) if (includes(variable) && !names.has(variable)) names.set(variable, name);
  return new Map([...names].map(([variable, name]) => [name, variable]));
}

function sameMembers(a: readonly Member[], b: readonly Member[]): boolean {
  return a.length === b.length && a.every(({ name, item }, index) => item === b[index].item && name === b[index].name);
}
