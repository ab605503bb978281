import { editCount } from './observed.js';
import type { Guard } from './trace.js';

/** The guards of a plan. A model has thousands on its fields, which are only looked at when some module has changed. */
export class Guards {
  readonly #all: readonly Guard[];
  readonly #unannounced: readonly Guard[];
  /** The `editCount` at which all of them last held. */
  #heldAt = -1;

  constructor(guards: readonly Guard[]) {
    this.#all = guards;
    this.#unannounced = guards.filter(({ needsEdit }) => !needsEdit);
  }

  firstBroken(): Guard | undefined {
    const edits = editCount();
    for (const guard of edits === this.#heldAt ? this.#unannounced : this.#all) if (!guard.holds()) return guard;
    this.#heldAt = edits;
    return undefined;
  }
}
