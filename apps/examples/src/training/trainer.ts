import { arange, compile, manualSeed, rand, randint, scope, type Tensor, tensor } from '@tensorloom/core';
import { AdamW, clipByGlobalNorm, cosineSchedule, crossEntropy, type Schedule } from '@tensorloom/nn';
import { type Architecture, CharGPT } from './char-gpt.js';
import type { Corpus } from './corpus.js';

export interface Settings extends Architecture {
  steps: number;
  batch: number;
  /** The most characters that the model sees at once. */
  context: number;
  lr: number;
  seed: number;
}

const TEMPERATURE = 0.7;

/** A model that learns a text, on the default device. */
export class Trainer {
  readonly settings: Settings;
  readonly corpus: Corpus;
  readonly model: CharGPT;
  readonly optimizer: AdamW;
  /** One for each step taken. */
  losses: number[] = [];
  readonly #schedule: Schedule;
  readonly #text: Tensor;

  constructor(settings: Settings, corpus: Corpus) {
    const { steps, lr, seed } = settings;
    manualSeed(seed);
    this.settings = settings;
    this.corpus = corpus;
    this.model = new CharGPT(corpus.alphabet.length, settings);
    this.optimizer = new AdamW(this.model, { betas: [0.9, 0.99], noDecay: (_, parameter) => parameter.ndim < 2 });
    this.#schedule = cosineSchedule({ lr, warmupSteps: steps / 20, totalSteps: steps, minLr: lr / 10 });
    this.#text = tensor(corpus.ids);
  }

  /** One plan draws the batch, runs forward and backward, clips and updates. */
  readonly #train = compile(() => {
    const { batch, context } = this.settings;
    const places = randint(0, this.#text.size - context, [batch, 1]).add(arange(context, { dtype: 'int32' }));
    const inputs = this.#text.take(places);
    const targets = this.#text.take(places.add(1)).reshape([-1]);
    const [loss, gradients] = this.model.valueAndGrad(() => crossEntropy(this.model.forward(inputs), targets));
    this.optimizer.step(clipByGlobalNorm(gradients, 1));
    return loss;
  });

  /** The character after `window[last]`, as the one that a uniform `draw` falls on. */
  readonly #predict = compile((window: Tensor, last: Tensor, draw: Tensor) => {
    const chances = this.model.forward(window.unsqueeze(0)).take(last).div(TEMPERATURE).softmax();
    return chances
      .cumSum(0)
      .less(draw)
      .sum()
      .minimum(chances.size - 1);
  });

  /** Takes one step, and gives its loss. */
  async step(): Promise<number> {
    this.optimizer.lr = this.#schedule(this.losses.length);
    const [loss] = await valuesOf(this.#train);
    this.losses.push(loss);
    return loss;
  }

  /** Goes on from the text's first character, one character at a time. */
  async *sample(length: number): AsyncGenerator<string> {
    const { context, seed } = this.settings;
    const ids = [this.corpus.ids[0]];
    // With a seed of their own, samples take nothing from the stream that training draws on.
    const draws = await valuesOf(() => rand([length - 1], { seed }));
    yield this.corpus.alphabet[ids[0]];
    this.model.eval();
    try {
      for (const draw of draws) {
        const seen = ids.slice(-context);
        // Attention is causal, so what pads the window has no say.
        const window = new Int32Array(context);
        window.set(seen);
        const [id] = await valuesOf(() =>
          this.#predict(tensor(window), tensor(seen.length - 1, { dtype: 'int32' }), tensor(draw)),
        );
        ids.push(id);
        yield this.corpus.alphabet[id];
      }
    } finally {
      this.model.train();
    }
  }

  dispose(): void {
    for (const owned of [this.#train, this.#predict, this.optimizer, this.model, this.#text]) owned.dispose();
  }
}

async function valuesOf(compute: () => Tensor): Promise<number[]> {
  const result = scope(compute);
  return [...(await result.data().finally(() => result.dispose()))];
}
