import { describe } from '../../data/arguments.js';
import { Device } from '../../device/device.js';
import { Scope } from '../../tensor/scope.js';
import { isTensor } from '../../tensor/tensor.js';
import { activeTrace } from '../../tensor/tracing.js';
import { isContainer } from '../../tensor/tree.js';
import { Interchangeable } from './interchangeable.js';
import { revisionOf, unobserved } from './observed.js';
import type { Guard } from './trace.js';

// A traced function may read settings, layers and tensors from objects that are not copied for it: modules, and instances
// of classes among its arguments. What it read must still be there at each call, or it is traced again. Only what it read
// counts, so that a counter or a log which others keep in the same object costs no trace.

type Collection = readonly unknown[] | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | Uint8Array;

/** The fields that one trace reads. */
export class FieldWatch {
  /** What each field held when it was first read. */
  readonly #reads = new Map<object, Map<PropertyKey, unknown>>();
  readonly #watched = new Set<object>();
  readonly #collections: Collection[] = [];
  /** The objects whose keys the function may have listed. */
  readonly #listed = new Set<object>();
  readonly #restorers: (() => void)[] = [];
  #isPaused = false;

  noteRead(holder: object, key: PropertyKey, value: unknown): void {
    if (this.#isPaused || !activeTrace()) return;
    const isStored = isStoredIn(unobserved(holder), key);
    // A getter may make a new object, function or tensor at each call, so a guard on that would never hold.
    if (isStored || isLasting(value)) this.#addRead(holder, key, value);
    if (isStored) this.watch(value);
  }

  noteKeys(holder: object): void {
    if (!this.#isPaused) this.#listed.add(holder);
  }

  /** Notes what the function goes on to read of `root`, and of all that it reaches from there. */
  watch(root: unknown): void {
    for (const pending = [root]; pending.length > 0; ) {
      const item = pending.pop();
      if (!isWatchable(item) || this.#watched.has(item)) continue;
      this.#watched.add(item);
      if (ArrayBuffer.isView(item)) {
        this.#collections.push(new Uint8Array(item.buffer, item.byteOffset, item.byteLength));
      } else if (Array.isArray(item) || item instanceof Map || item instanceof Set) {
        this.#collections.push(item);
        for (const child of item.values()) pending.push(child);
      } else {
        for (const key of Object.keys(item)) pending.push(this.#intercept(item, key));
        if (isContainer(item)) this.#listed.add(item);
        else this.#interceptInherited(item);
      }
    }
  }

  /** Calls `fn`, whose reads do not count. */
  ignoring<Result>(fn: () => Result): Result {
    const wasPaused = this.#isPaused;
    this.#isPaused = true;
    try {
      return fn();
    } finally {
      this.#isPaused = wasPaused;
    }
  }

  /** Call it after the trace. Lists are guarded as they are then, so that the function may add to a log. */
  guards(): Guard[] {
    this.#restore();
    return [
      ...[...this.#reads].flatMap(([holder, fields]) =>
        [...fields].map(([key, value]) => fieldGuard(holder, key, value)),
      ),
      ...[...this.#reads.keys()].filter(isModule).map(unobserved).map(revisionGuard),
      ...[...this.#listed].map((holder) => listGuard(describe(holder), () => Object.keys(holder))),
      ...this.#collections.map((collection) => listGuard('a list in a field', () => itemsOf(collection))),
    ];
  }

  close(): void {
    this.#restore();
    for (const set of [this.#reads, this.#watched, this.#listed]) set.clear();
    this.#collections.length = 0;
  }

  #restore(): void {
    for (const restore of this.#restorers.splice(0)) restore();
  }

  #addRead(holder: object, key: PropertyKey, value: unknown): void {
    const fields = this.#reads.get(holder) ?? new Map();
    if (!fields.has(key)) this.#reads.set(holder, fields.set(key, value));
  }

  /**
   * Makes a field an accessor for the time of the trace. A proxy would not do, as methods cannot reach `#private` fields
   * through one. A field of a sealed or frozen object cannot be made one, so it counts as read, and its value is returned.
   */
  #intercept(holder: object, key: string): unknown {
    const descriptor = Object.getOwnPropertyDescriptor(holder, key) as PropertyDescriptor;
    if (!('value' in descriptor)) return undefined;
    if (!descriptor.writable || !descriptor.configurable) {
      if (descriptor.writable) this.#addRead(holder, key, descriptor.value);
      return descriptor.value;
    }
    const get = () => {
      if (this.#isPaused || !activeTrace()) return descriptor.value;
      this.#addRead(holder, key, descriptor.value);
      this.watch(descriptor.value);
      return descriptor.value;
    };
    const set = (value: unknown) => {
      descriptor.value = value;
    };
    Reflect.defineProperty(holder, key, { get, set });
    this.#restorers.push(() => {
      if (Object.getOwnPropertyDescriptor(holder, key)?.get === get) Reflect.defineProperty(holder, key, descriptor);
    });
    return undefined;
  }

  /** Reads of getters, and of fields that the instance does not have yet, go to its prototype. */
  #interceptInherited(instance: object): void {
    const prototype = Object.getPrototypeOf(instance);
    const get = (target: object, key: PropertyKey, receiver: object) => {
      const value = Reflect.get(target, key, receiver);
      this.noteRead(instance, key, value);
      return value;
    };
    Reflect.setPrototypeOf(instance, new Proxy(Object.create(prototype), { get }));
    this.#restorers.push(() => Reflect.setPrototypeOf(instance, prototype));
  }
}

function isObject(item: unknown): item is object {
  return typeof item === 'object' && item !== null;
}

function isStoredIn(target: object, key: PropertyKey): boolean {
  return 'value' in (Object.getOwnPropertyDescriptor(target, key) ?? {});
}

function isLasting(value: unknown): boolean {
  return isObject(value) ? isModule(value) : typeof value !== 'function';
}

function isModule(item: object): boolean {
  return unobserved(item) !== item;
}

/** A module reports its own reads, and the state of the others changes nothing that is traced. */
function isWatchable(item: unknown): item is object {
  if (!isObject(item) || isModule(item) || isTensor(item)) return false;
  return !(item instanceof Device || item instanceof Scope || item instanceof Interchangeable);
}

const REMEDY = 'Keep a number that changes in a variable, and pass a tensor that changes as an argument.';

function fieldGuard(holder: object, key: PropertyKey, value: unknown): Guard {
  const target = unobserved(holder);
  const subject = `the field '${String(key)}' of ${describe(target)}`;
  const holds = () => Object.is(Reflect.get(target, key, holder), value);
  const needsEdit = target !== holder && isStoredIn(target, key);
  // A replay would not change the field as the function did, so such a trace serves one call only.
  return { holds: holds() ? holds : () => false, subject, remedy: REMEDY, needsEdit };
}

function revisionGuard(target: object): Guard {
  const revision = revisionOf(target);
  const subject = `a setting of ${describe(target)}`;
  return { holds: () => revisionOf(target) === revision, subject, remedy: REMEDY, needsEdit: true };
}

function itemsOf(collection: Collection): ArrayLike<unknown> {
  if (collection instanceof Map) return [...collection.keys(), ...collection.values()];
  return collection instanceof Set ? [...collection] : (collection as ArrayLike<unknown>);
}

function listGuard(subject: string, read: () => ArrayLike<unknown>): Guard {
  const first = read();
  const before = first instanceof Uint8Array ? first.slice() : Array.from(first);
  return {
    holds() {
      const items = read();
      if (items.length !== before.length) return false;
      for (let i = 0; i < items.length; i++) if (!Object.is(items[i], before[i])) return false;
      return true;
    },
    subject,
    remedy: REMEDY,
  };
}
