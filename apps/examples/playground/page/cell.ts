/** A value that tells its watchers what it is: at once, and whenever it is set. */
export class Cell<Value> {
  readonly #watchers: ((value: Value) => void)[] = [];
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set value(value: Value) {
    this.#value = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  watch(watcher: (value: Value) => void): void {
    this.#watchers.push(watcher);
    watcher(this.#value);
  }
}
