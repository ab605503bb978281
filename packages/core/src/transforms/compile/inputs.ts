import { broadcastLayout, denseLayout, distinctShape, isContiguous, type Layout } from '../../data/layout.js';
import { load } from '../../kernel/formula/term.js';
import { launchMap } from '../../tensor/launch-formula.js';
import { type Storage, showsWholeStorage, type Value, viewOf } from '../../tensor/storage.js';

// A plan reads a transposed or broadcast input where it lies. A slice is copied before each call instead, since its
// offset tends to change, and each offset would need a trace of its own.

/** How the input lies in `inputStorageOf(value)`. */
export function inputLayoutOf(value: Value): Layout {
  if (isContiguous(value)) return denseLayout(value.shape);
  return showsWholeStorage(value) ? value : broadcastLayout(denseLayout(distinctShape(value)), value.shape);
}

/** The strides that a trace depends on, unless they are the usual ones. */
export function unusualStridesOf(value: Value): readonly number[] | undefined {
  const layout = isContiguous(value) ? undefined : inputLayoutOf(value);
  return layout && !isContiguous(layout) ? layout.strides : undefined;
}

/** Storage that holds the input's elements and nothing else, as its placeholder did in the trace. */
export function inputStorageOf(value: Value): Storage {
  const { storage } = value;
  if (showsWholeStorage(value)) return storage;
  const shape = distinctShape(value);
  const { device, dtype } = storage;
  return launchMap(load(viewOf(storage, { ...value, shape })), { device, dtype, shape }).storage;
}
