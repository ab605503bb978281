/** A map that forgets its least recently used entry once it is full. */
export class BoundedCache<Key, Item> {
  readonly #items = new Map<Key, Item>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** The item under `key`, made by `create` if there is none. */
  obtain(key: Key, create: () => Item): Item {
    const item = this.#items.get(key) ?? create();
    // A Map iterates in order of insertion, so inserting anew keeps the stalest entry first.
    this.#items.delete(key);
    this.#items.set(key, item);
    if (this.#items.size > this.#capacity) this.#items.delete(this.#items.keys().next().value as Key);
    return item;
  }

  delete(key: Key): void {
    this.#items.delete(key);
  }

  clear(): void {
    this.#items.clear();
  }
}
