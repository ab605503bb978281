import { watchContents } from '@tensorloom/core/toolkit';
import type { Module } from '@tensorloom/nn';

/**
 * Gives a function that lists the names in a model's state that have been written, replaced, added or removed since this call.
 * It compares no numbers, so a variable that was given its old values again counts as written.
 */
export function watchChanges(model: Module): () => string[] {
  const watches = new Map<string, ReturnType<typeof watchContents>>();
  for (const [name, state] of model.stateDict()) {
    const hasChanged = watchContents();
    hasChanged([state]);
    watches.set(name, hasChanged);
  }
  return () => {
    const states = model.stateDict();
    return [...new Set([...watches.keys(), ...states.keys()])].filter((name) => {
      const state = states.get(name);
      if (state && watches.get(name)?.([state]) === false) return false;
      // A watch tells of each change only once.
      if (watches.has(name)) watches.set(name, () => true);
      return true;
    });
  };
}
