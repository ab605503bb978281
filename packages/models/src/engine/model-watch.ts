import { watchContents } from '@tensorloom/core/toolkit';
import { isAsBuilt } from '../generation/step.js';
import type { LanguageModel } from '../model/language-model.js';

/** Follows a model that may be trained or edited while an engine runs it, since its cached keys would then give wrong answers. */
export class ModelWatch {
  /** Keys of different editions do not mix. */
  edition = 0;
  /** Whether the model's answers follow from its weights alone, so that texts can share their keys. */
  isPure = false;
  readonly #model: LanguageModel;
  readonly #compile: boolean | undefined;
  readonly #haveChanged = watchContents();

  /** A `compile` of true is the user's word that their own layers and methods keep no state. */
  constructor(model: LanguageModel, compile: boolean | undefined) {
    this.#model = model;
    this.#compile = compile;
    this.look();
  }

  get compiles(): boolean {
    return this.#compile ?? this.isPure;
  }

  /** Walks the model, which takes about as long as a step. Gives whether there is a new edition. */
  look(): boolean {
    const isPure = this.#compile || isAsBuilt(this.#model);
    const isNew = this.#haveChanged(this.#model.stateDict().values()) || isPure !== this.isPure;
    this.isPure = isPure;
    if (isNew) this.edition++;
    return isNew;
  }
}
