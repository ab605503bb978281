import { isTensor, keep, scope, type Tensor, type Variable, where } from '@tensorloom/core';
import { hasFailed, pardon } from '@tensorloom/core/toolkit';
import { checkLength } from './arguments.js';
import { assignRows, type Positions } from './positions.js';

/** What one layer's cache keeps on the device. */
export interface LayerState {
  readonly keys: Variable;
  readonly values: Variable;
  readonly positions: Positions;
}

function contentsOf({ keys, values, positions }: LayerState): Variable[] {
  return [keys, values, positions.lengths];
}

/** Call it after an append to `layers`, for which the first one's lengths stand. */
export function noteSoundLengths(layers: readonly LayerState[]): void {
  const { sound, lengths } = layers[0].positions;
  scope(() => {
    const soundLengths = where(hasFailed(layers.flatMap(contentsOf)), sound, lengths);
    for (const { positions } of layers) assignRows(positions.sound, soundLengths);
  });
}

/** Cuts all the layers, or if a ring among them cannot go back so far, none, and then they all fail. */
export function truncate(layers: readonly LayerState[], length: number | Tensor): void {
  for (const { keys } of layers) checkLength(length, keys.shape[0]);
  scope(() => {
    const failures = layers.map((layer) => (length === 0 ? undefined : hasFailed(contentsOf(layer))));
    for (const { keys, values, positions } of layers) {
      for (const state of [keys, values, ...positions.variables]) pardon(state);
    }
    const asked = isTensor(length) ? length.reshape(length.size === 1 ? [] : [-1]).maximum(0) : length;
    const keptIn = ({ maxLength }: Positions) => (isTensor(asked) ? asked : Math.min(asked, maxLength));
    let canRewind: Tensor | undefined;
    for (const [index, { positions }] of layers.entries()) {
      const isFailed = failures[index];
      if (!isFailed) continue;
      positions.checkSound(keptIn(positions), isFailed);
      const holds = positions.canRewindTo(keptIn(positions));
      positions.checkRewind(holds);
      if (holds) canRewind = canRewind?.logicalAnd(holds) ?? holds;
    }
    for (const { positions } of layers) positions.cut(keptIn(positions), canRewind);
  });
}

/** What some layers held at one time. It keeps their lengths, and of the rings that it is told to, the contents. */
export class Snapshot {
  readonly #layers: readonly LayerState[];
  readonly #lengths: Tensor;
  readonly #saved = new Map<Variable, Tensor>();

  constructor(layers: readonly LayerState[]) {
    const { lengths } = layers[0].positions;
    this.#layers = layers;
    this.#lengths = keep(lengths.reshape(lengths.shape));
  }

  /** Call it before a ring gains more positions than it can take back. It costs a copy if the ring is then written in place. */
  saveRing({ keys, values, positions: { reach } }: LayerState): void {
    if (!reach || this.#saved.has(keys)) return;
    for (const state of [keys, values, reach]) this.#saved.set(state, keep(state.reshape(state.shape)));
  }

  /** Takes back all that has been appended since. */
  restore(): void {
    for (const [state, saved] of this.#saved) state.assign(saved);
    const lengths = this.#lengths;
    for (const layer of this.#layers) {
      scope(() => truncate([layer], layer.positions.lengths.size === lengths.size ? lengths : lengths.max()));
    }
  }

  dispose(): void {
    for (const held of [this.#lengths, ...this.#saved.values()]) held.dispose();
  }
}
