import { isTensor, type Tensor, tensor, type Variable } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/toolkit';
import type { Module } from '../module.js';
import { distinct, variablesOf } from '../module-tree.js';

// In format version 1 a module's parameters were all the float variables in its fields and arrays. Now they include what
// objects and Maps hold, and leave out buffers. The counts in `step` go by the sorted names, so they may have moved.

/** `state` in the layout of `parameters`, if it has that of format version 1. Call it in a scope. */
export function migrated(
  state: ReadonlyMap<string, Tensor>,
  model: Module,
  parameters: ReadonlyMap<string, Variable>,
): ReadonlyMap<string, Tensor> {
  const counts = state.get('step');
  if (!isTensor(counts) || counts.ndim !== 1) return state;
  const slotKeys = [...state.keys()].filter((key) => /\.[a-z_]+$/.test(key));
  const ownerOf = (key: string) => key.slice(0, key.lastIndexOf('.'));
  const fits = (layout: ReadonlyMap<string, Variable>) =>
    layout.size === counts.size && slotKeys.every((key) => layout.has(ownerOf(key)));
  if (fits(parameters)) return state;
  const direct = model.walk().filter(({ isDirect }) => isDirect);
  const former = distinct(variablesOf(direct), ({ dtype }) => isFloat(dtype));
  if (!fits(former)) return state;

  const names = new Map([...parameters].map(([name, parameter]) => [parameter, name]));
  const result = new Map([...state].filter(([key]) => !slotKeys.includes(key)));
  for (const key of slotKeys) {
    const name = names.get(former.get(ownerOf(key)) as Variable);
    if (name !== undefined) result.set(name + key.slice(key.lastIndexOf('.')), state.get(key) as Tensor);
  }
  // A parameter that had no count reads past the end, and so gets 0.
  const places = new Map([...former.keys()].sort().map((name, place) => [former.get(name), place]));
  const picks = Int32Array.from(
    [...parameters.keys()].sort(),
    (name) => places.get(parameters.get(name)) ?? counts.size,
  );
  return result.set('step', counts.take(tensor(picks, { device: counts.device }), 0, { outOfRange: 'ignore' }));
}
