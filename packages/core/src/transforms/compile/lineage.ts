import type { Storage } from '../../tensor/storage.js';

/**
 * Which of a call's arguments, variables and constants each value of a trace is computed from. A call passes their
 * verdicts on by it, and so need not walk its steps. A set of them is a mask, with a bit for each of `sources`.
 */
export class Lineage {
  readonly sources: Storage[] = [];
  readonly #masks = new Map<Storage, bigint>();
  readonly #computed = new Set<Storage>();

  /** Storage that it has not met is a new source. */
  maskOf(storages: readonly Storage[]): bigint {
    let mask = 0n;
    for (const storage of storages) {
      if (!this.#masks.has(storage)) this.#masks.set(storage, 1n << BigInt(this.sources.push(storage) - 1));
      mask |= this.#masks.get(storage) as bigint;
    }
    return mask;
  }

  /** Notes what a step reads and fills. */
  record(outputs: readonly Storage[], inputs: readonly Storage[]): void {
    for (const output of outputs) {
      this.derive(output, inputs);
      this.#computed.add(output);
    }
  }

  /** From here on, `storage` counts as coming from `inputs` alone. */
  derive(storage: Storage, inputs: readonly Storage[]): void {
    this.#masks.set(storage, this.maskOf(inputs));
  }

  isComputed(storage: Storage): boolean {
    return this.#computed.has(storage);
  }

  clear(): void {
    this.sources.length = 0;
    this.#masks.clear();
    this.#computed.clear();
  }
}
