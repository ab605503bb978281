import { ArgumentError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';

/** Throws unless each of `values` is a finite number, zero or above. */
export function requireNonNegative(caller: string, values: Record<string, number>): void {
  for (const [name, value] of Object.entries(values)) {
    if (!Number.isFinite(value) || value < 0) {
      throw new ArgumentError(`${caller}: ${name} must be a finite number of at least 0, but is ${describe(value)}`);
    }
  }
}

// A state dict spells each setting in a key, as `lr=0.001`. A tensor's value could not be read back without a wait.

export function keysOfSettings(settings: object): string[] {
  return Object.entries(settings).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
}

/** `settings`, with the values that `keys` give. One that they lack or garble stays, and so shows as a missing key. */
export function settingsFromKeys<Settings extends object>(settings: Settings, keys: readonly unknown[]): Settings {
  const entries = Object.entries(settings).map(([name, value]) => {
    const key = keys.map(String).find((each) => each.startsWith(`${name}=`));
    try {
      return [name, key ? JSON.parse(key.slice(name.length + 1)) : value];
    } catch {
      return [name, value];
    }
  });
  return Object.fromEntries(entries);
}
