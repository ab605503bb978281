import { readFileSync } from 'node:fs';
import { scope, tensor, variable, zeros } from '@tensorloom/core';
import {
  AdamW,
  clipByGlobalNorm,
  cosineSchedule,
  crossEntropy,
  Embedding,
  globalNorm,
  LayerNorm,
  Linear,
  Module,
  TransformerEncoderLayer,
} from '@tensorloom/nn';

/** What scripts/make-training-fixture.py wrote down. */
export const fixture = JSON.parse(readFileSync(new URL('fixtures/training.json', import.meta.url), 'utf8'));

export const schedule = cosineSchedule({ lr: 0.03, warmupSteps: 4, totalSteps: 20, minLr: 0.003 });

export function upload(stored, options) {
  return new Map(
    Object.entries(stored).map(([name, { values, shape }]) => [name, tensor(values, { shape, ...options })]),
  );
}

/** The fixture's transformer with its first weights. The head shares the embedding's. */
export class Transformer extends Module {
  constructor({ dropout = 0, ...placement } = {}) {
    super();
    const options = {
      dimFeedforward: 16,
      dropout,
      activation: 'gelu',
      normFirst: true,
      initialize: false,
      ...placement,
    };
    this.tokens = new Embedding(7, 8, { initialize: false, ...placement });
    this.positions = scope(() => variable(zeros([6, 8], placement)));
    this.layers = [new TransformerEncoderLayer(8, 2, options), new TransformerEncoderLayer(8, 2, options)];
    this.norm = new LayerNorm(8, placement);
    this.head = new Linear(8, 7, { bias: false, initialize: false, ...placement });
    this.head.weight.dispose();
    this.head.weight = this.tokens.weight;
    scope(() => this.loadStateDict(upload(fixture.transformer.state, placement)));
  }

  forward(ids) {
    const embedded = this.tokens.forward(ids).add(this.positions);
    const hidden = this.layers.reduce((x, layer) => layer.forward(x, { causal: true }), embedded);
    return this.head.forward(this.norm.forward(hidden)).reshape([-1, 7]);
  }
}

/** The fixture's model and optimizer. `run` takes a step of the schedule, and gives its loss and its gradients' norm. */
export function startTraining(transform, options = {}) {
  const model = new Transformer(options);
  const optimizer = new AdamW(model, { weightDecay: 0.1, noDecay: (_, parameter) => parameter.ndim < 2 });
  const training = { model, optimizer, calls: 0 };
  const step = transform((inputs, targets) => {
    training.calls++;
    const [loss, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(inputs), targets));
    optimizer.step(clipByGlobalNorm(gradients, 1));
    return [loss, globalNorm(gradients)];
  });
  training.run = async (index) => {
    const { ids } = fixture.transformer.steps[index % 20];
    const placement = { dtype: 'int32', device: options.device };
    optimizer.lr = schedule(index);
    const [inputs, targets] = [ids.map((row) => row.slice(0, -1)), ids.flatMap((row) => row.slice(1))];
    const results = scope(() => step(tensor(inputs, placement), tensor(targets, placement)));
    const [loss, norm] = await Promise.all(results.map((result) => result.item()));
    for (const result of results) result.dispose();
    return { loss, norm };
  };
  training.dispose = () => {
    for (const owner of [step, optimizer, model]) owner.dispose?.();
  };
  return training;
}

export const eager = (fn) => fn;
