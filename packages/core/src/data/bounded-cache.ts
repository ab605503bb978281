/** A map that forgets its least recently used entry once it is full. */
export class BoundedCache<Key, Item> {
  readonly #items = new Map<Key, Item>();
  readonly #capacity: number;
  readonly #onEvict?: (item: Item) => void;

  constructor(capacity: number, onEvict?: (item: Item) => void) {
    this.#capacity = capacity;
    this.#onEvict = onEvict;
  }

  get size(): number {
    return this.#items.size;
  }

  /** The item under `key`, made by `create` if there is none. */
  obtain(key: Key, create: () => Item): Item {
    const item = this.#items.get(key) ?? create();
    // A Map iterates in order of insertion, so inserting anew keeps the stalest entry first.
    this.#items.delete(key);
    this.#items.set(key, item);
    if (this.#items.size > this.#capacity) this.delete(this.#items.keys().next().value as Key);
    return item;
  }

  delete(key: Key): void {
    const item = this.#items.get(key);
    if (this.#items.delete(key)) this.#onEvict?.(item as Item);
  }

  clear(): void {
    for (const key of [...this.#items.keys()]) this.delete(key);
  }
}
