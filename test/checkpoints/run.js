// A small training run with each kind of state that a checkpoint can hold. Committed files depend on its every detail.
import { compile, getRandomState, randint, setRandomState } from '@tensorloom/core';
import { loadSafetensors, serializeSafetensors } from '@tensorloom/io';
import { AdamW, crossEntropy, Embedding, Linear, Module, SGD, TransformerEncoderLayer } from '@tensorloom/nn';

const [CLASSES, WIDTH] = [8, 16];

class Network extends Module {
  embedding = new Embedding(CLASSES, WIDTH);
  block = new TransformerEncoderLayer(WIDTH, 2, { dimFeedforward: 16, dropout: 0.1, activation: 'gelu' });
  int4 = new Linear(WIDTH, WIDTH).quantize({ bits: 4, groupSize: 8 }).freeze();
  int8 = new Linear(WIDTH, WIDTH).quantize({ bits: 8, groupSize: 16 }).freeze();
  head = new Linear(WIDTH, CLASSES, { dtype: 'float16' });

  forward(ids) {
    const states = this.block.forward(this.embedding.forward(ids), { causal: true });
    return this.head.forward(this.int8.forward(this.int4.forward(states))).reshape([-1, CLASSES]);
  }
}

/** `settings` are the optimizers', which a checkpoint replaces. */
export function startRun(settings = { adam: {}, sgd: { momentum: 0.5 } }) {
  const model = new Network();
  const pick = (map, isEmbedding) => new Map([...map].filter(([name]) => /^embedding/.test(name) === isEmbedding));
  const parts = {
    model,
    adam: new AdamW(pick(model.parameters(), false), settings.adam),
    sgd: new SGD(pick(model.parameters(), true), settings.sgd),
  };
  const step = compile(() => {
    const ids = randint(0, CLASSES, [4, 6]);
    const [loss, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(ids), ids.reshape([-1])));
    parts.adam.step(pick(gradients, false));
    parts.sgd.step(pick(gradients, true));
    return loss;
  });

  const state = () =>
    new Map(
      Object.entries(parts).flatMap(([prefix, part]) =>
        [...part.stateDict()].map(([name, value]) => [`${prefix}.${name}`, value]),
      ),
    );

  return {
    state,
    async train(steps) {
      const losses = [];
      while (losses.length < steps) losses.push(await step().item());
      return losses;
    },
    save: () => serializeSafetensors(state(), { metadata: { random: getRandomState() } }),
    async load(path) {
      const { tensors, metadata } = await loadSafetensors(path);
      for (const [prefix, part] of Object.entries(parts)) {
        const own = [...tensors].filter(([name]) => name.startsWith(`${prefix}.`));
        part.loadStateDict(new Map(own.map(([name, value]) => [name.slice(prefix.length + 1), value])));
      }
      setRandomState(metadata.random);
      return tensors;
    },
  };
}
