import { keep, scope, stack, type Tensor, zeros } from '@tensorloom/core';
import type { LanguageModel } from '../model/language-model.js';
import { type Chooser, disposePick } from './chooser.js';
import type { TokenLogprobs } from './options.js';

/** The tokens of one step, on their way to the host. */
export interface BatchPick {
  /** int32 `[rows, 2]`: for each row its id or NO_TOKEN, and then an id that is always valid. */
  readonly choices: Tensor;
  /** Starts the reads at once, so the pick may be disposed right after the call. */
  read(): Promise<{ id: number; logprobs?: TokenLogprobs }[]>;
  dispose(): void;
}

/** Chooses the next token of many requests, each by its own settings. */
export class BatchChooser {
  readonly #model: LanguageModel;

  constructor(model: LanguageModel) {
    this.#model = model;
  }

  /** Queues a choice for each row of `logits`, `[rows, vocabSize]`. What a row without a chooser gets has no meaning. */
  pick(logits: Tensor, choosers: readonly (Chooser | undefined)[]): BatchPick {
    const picks = choosers.map((chooser, row) => chooser?.pickAhead(() => logits.slice(row)));
    const choices = scope(() =>
      keep(stack(picks.map((pick) => pick?.[0] ?? zeros([2], { dtype: 'int32', device: this.#model.device })))),
    );
    return {
      choices,
      read: () =>
        Promise.all(
          picks.map(async (pick, row) => {
            const chooser = choosers[row];
            if (!pick || !chooser) return { id: 0 };
            return { id: await chooser.read(pick), logprobs: chooser.logprobs };
          }),
        ),
      dispose() {
        choices.dispose();
        picks.forEach(disposePick);
      },
    };
  }

  dispose(): void {}
}
