import type { Device } from '../device/device.js';
import { Flag } from './flag.js';
import type { Storage } from './storage.js';

/** A read fetches each flag by itself, so beyond this many they are merged on the device. */
const MAX_FLAGS = 8;

/**
 * The checks that some storage depends on. Every kernel passes the verdicts of its inputs on to its outputs, on the host,
 * so the device does nothing for that and nobody waits. All who share a verdict hold it, and it holds its flags.
 */
export class Verdict {
  #flags: readonly Flag[];
  #holders = 0;
  /** Many tensors in a row meet the same pair, as gradients do when they are summed, and so share one result. */
  static #latest?: { readonly a: Verdict; readonly b: Verdict; readonly union: Verdict };

  constructor(flags: readonly Flag[]) {
    this.#flags = flags;
  }

  /** The verdict of what depends on both. It runs nothing. */
  static union(a: Verdict | undefined, b: Verdict | undefined): Verdict | undefined {
    if (!a || !b || a === b) return a ?? b;
    const latest = Verdict.#latest;
    if (latest?.a === a && latest.b === b && latest.union.#holders > 0) return latest.union;
    const flags = [...new Set([...a.flags, ...b.flags])];
    if (flags.length === a.flags.length) return a;
    if (flags.length === b.flags.length) return b;
    Verdict.#latest = { a, b, union: new Verdict(flags) };
    return Verdict.#latest.union;
  }

  /** Merges the flags of each of these held verdicts if their union would have too many. That runs kernels. */
  static compact(verdicts: readonly Verdict[]): void {
    if (new Set(verdicts.flatMap(({ flags }) => flags)).size <= MAX_FLAGS) return;
    for (const verdict of verdicts) verdict.#merge();
  }

  /** Those that are not known to have passed. */
  get flags(): readonly Flag[] {
    if (this.#flags.some(({ hasPassed }) => hasPassed)) this.#flags = this.#flags.filter(({ hasPassed }) => !hasPassed);
    return this.#flags;
  }

  flagsOn(device: Device): Flag[] {
    return this.flags.filter(({ storage }) => storage.device === device);
  }

  retain(): this {
    if (this.#holders++ === 0) for (const flag of this.#flags) flag.retain();
    return this;
  }

  release(): void {
    if (--this.#holders > 0) return;
    for (const flag of this.#flags) flag.release();
    // Or the memo would keep a disposed device from being collected.
    if (Verdict.#latest?.union === this) Verdict.#latest = undefined;
  }

  #merge(): void {
    for (const device of new Set(this.flags.map(({ storage }) => storage.device))) {
      const parts = this.flagsOn(device);
      if (parts.length === 1) continue;
      const merged = Flag.merge(parts);
      merged.retain();
      this.#flags = [merged, ...this.#flags.filter((flag) => !parts.includes(flag))];
      for (const flag of parts) flag.release();
    }
  }
}

/** The verdict of what is computed from all of `storages`. Call it before that work, as it may need memory. */
export function verdictOf(storages: readonly Storage[]): Verdict | undefined {
  let first: Verdict | undefined;
  let distinct: Verdict[] | undefined;
  for (const { verdict } of storages) {
    first ??= verdict;
    if (verdict && verdict !== first && !distinct?.includes(verdict)) distinct = [...(distinct ?? []), verdict];
  }
  if (!first || (!distinct && first.flags.length <= MAX_FLAGS)) return first;
  const verdicts = [first, ...(distinct ?? [])];
  Verdict.compact(verdicts);
  return verdicts.reduce<Verdict | undefined>(Verdict.union, undefined);
}
