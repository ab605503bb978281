import { concat, keep, scope, type Tensor, tensor, type Variable, variable, zeros } from '@tensorloom/core';
import { pardon, writeAlongAxis } from '@tensorloom/core/toolkit';
import type { LanguageModel } from '../model/language-model.js';
import type { Chooser } from './chooser.js';
import { firstCounts } from './penalties.js';
import { UNCHECKED } from './sampler.js';

/** It lies past the end of any table, so it reads zeros and writes nothing. */
const NO_SLOT = 2 ** 30;

/** The counts of a batch's rows, while they are out of the store. */
export interface BatchCounts {
  /** int32 `[rows, vocabSize]`, for the batch to keep up to date. */
  counts: Tensor;
  readonly slots: Tensor;
}

/**
 * Keeps the counts of each request that has a penalty, in one table on the device. However many requests change their rows,
 * one scatter puts the old batch's counts back, and one gather takes the new one's out.
 */
export class CountStore {
  readonly #model: LanguageModel;
  readonly #firstCapacity: number;
  /** By slot. That of a disposed chooser is free. */
  readonly #owners: Chooser[] = [];
  #table: Variable | undefined;

  constructor(model: LanguageModel, capacity: number) {
    this.#model = model;
    this.#firstCapacity = capacity;
  }

  takeOut(choosers: readonly (Chooser | undefined)[]): BatchCounts {
    return scope(() => {
      const slots = this.#column(choosers.map((chooser) => this.#slotOf(chooser)));
      return { counts: keep(this.#tableWith(0).takeAlongAxis(slots, 0, UNCHECKED)), slots: keep(slots) };
    });
  }

  putBack({ counts, slots }: BatchCounts): void {
    const table = this.#tableWith(0);
    writeAlongAxis(table, slots, counts, 0);
    // A failed step has failed the requests that were in it, and must not fail those that come later.
    pardon(table);
  }

  dispose(): void {
    this.#table?.dispose();
  }

  #slotOf(chooser: Chooser | undefined): number {
    const penalties = chooser?.steering.penalties;
    if (!penalties) return NO_SLOT;
    const owners = this.#owners;
    if (owners.includes(chooser)) return owners.indexOf(chooser);
    const free = owners.findIndex(({ isDisposed }) => isDisposed);
    const slot = free < 0 ? owners.length : free;
    scope(() => {
      const counts = firstCounts(penalties, this.#model).reshape([1, -1]);
      writeAlongAxis(this.#tableWith(slot), this.#column([slot]), counts, 0);
    });
    owners[slot] = chooser;
    return slot;
  }

  /** The table, made or doubled if it lacks this slot. */
  #tableWith(slot: number): Variable {
    const old = this.#table;
    if (old && slot < old.shape[0]) return old;
    const { vocabSize, device } = this.#model;
    this.#table = scope(() => {
      const more = zeros([old?.shape[0] ?? this.#firstCapacity, vocabSize], { dtype: 'int32', device });
      return variable(old ? concat([old, more]) : more);
    });
    old?.dispose();
    return this.#table;
  }

  #column(slots: readonly number[]): Tensor {
    return tensor(Int32Array.from(slots), { shape: [slots.length, 1], device: this.#model.device });
  }
}
