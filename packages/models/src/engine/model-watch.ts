import { compileQuietly, watchContents } from '@tensorloom/core/toolkit';
import { keepsStep } from '../generation/step.js';
import type { LanguageModel } from '../model/language-model.js';

/** Follows a model that may be trained or edited while an engine runs it, since its cached keys would then give wrong answers. */
export class ModelWatch {
  /** Keys of different editions do not mix. */
  edition = 0;
  /** Whether its steps are compiled. */
  compiles = false;
  /** Whether its answers follow from its weights alone, with no dropout and no state of a user's own, so that texts can share keys. */
  isPure = false;
  readonly #model: LanguageModel;
  readonly #compile: boolean | undefined;
  readonly #haveChanged = watchContents();
  /** Listing the variables takes longer than a step. Compiled, it runs again only when the list would be another. */
  readonly #list = compileQuietly(() => {
    const variables = [...this.#model.stateDict().values()];
    // As a result of their own they would be copied.
    return () => variables;
  });

  /** A `compile` of true is the user's word that their own layers and methods keep no state. */
  constructor(model: LanguageModel, compile: boolean | undefined) {
    this.#model = model;
    this.#compile = compile;
    this.look();
  }

  /** Looks at the model, and gives whether there is a new edition. */
  look(): boolean {
    const isStateless = this.#compile || keepsStep(this.#model);
    const isPure = isStateless && !this.#model.training;
    const variables = this.#list();
    const isNew = this.#haveChanged(variables()) || isPure !== this.isPure;
    this.compiles = this.#compile ?? isStateless;
    this.isPure = isPure;
    if (isNew) this.edition++;
    return isNew;
  }
}
