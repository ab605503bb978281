import { compile, einsum, manualSeed, randint, randn, scope, tensor, where } from '@tensorloom/core';
import {
  AdamW,
  Conv2d,
  crossEntropy,
  Embedding,
  LayerNorm,
  Linear,
  linear,
  Module,
  mseLoss,
  Sequential,
  SGD,
  TransformerEncoderLayer,
} from '@tensorloom/nn';
import { expect, onTestFinished, test } from 'vitest';
import { eager } from './transformer.js';

export const MIXED = { precision: 'mixed' };

/** A GPT whose vocabulary is no multiple of any tile or vector. */
export class Gpt extends Module {
  constructor(options, vocabulary = 37, width = 16) {
    super();
    this.tokens = new Embedding(vocabulary, width, options);
    this.block = new TransformerEncoderLayer(width, 1, { dimFeedforward: 32, dropout: 0, normFirst: true, ...options });
    this.norm = new LayerNorm(width, options);
  }

  forward(ids) {
    const states = this.norm.forward(this.block.forward(this.tokens.forward(ids), { causal: true }));
    return linear(states, this.tokens.weight).reshape([ids.size, -1]);
  }
}

export function owned(...owners) {
  onTestFinished(() => {
    for (const owner of owners) owner.dispose?.();
  });
  return owners[0];
}

/** The distance between two sets of gradients, each taken as one vector, over the length of the second. */
export async function errorOf(found, expected) {
  expect([...found.keys()]).toEqual([...expected.keys()]);
  const flat = async (gradients) =>
    (await Promise.all([...gradients.values()].map((each) => each.data()))).flatMap((values) => [...values]);
  const [ours, theirs] = [await flat(found), await flat(expected)];
  return Math.hypot(...ours.map((value, i) => value - theirs[i])) / Math.hypot(...theirs);
}

export const scaleOf = async (optimizer) => (await optimizer.stateDict().get('loss_scale').data())[0];

/** What must hold on every backend. */
export function describeMixedPrecision(device) {
  const normal = (shape, seed, dtype?) => randn(shape, { seed, device, dtype });

  test(`200 mixed steps end within 2% of the float32 run's loss, on ${device.name}`, async () => {
    const run = async (options) => {
      const before = device.stats().liveTensors;
      manualSeed(1);
      const model = new Gpt({ device });
      const optimizer = new AdamW(model, { lr: 0.003 });
      let traces = 0;
      const step = compile(() => {
        traces++;
        const ids = randint(0, 37, [2, 8], { device });
        const targets = ids.mul(5).add(3).remainder(37).reshape([-1]);
        const [loss, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(ids), targets), options);
        optimizer.step(gradients);
        return loss;
      });
      const tensors = Array.from({ length: 200 }, () => step());
      const [first, last] = [await tensors[0].item(), await tensors[199].item()];
      const skipped = await optimizer.skippedSteps.item();
      for (const owner of [...tensors, step, optimizer, model]) owner.dispose();
      expect([traces, skipped, device.stats().liveTensors]).toEqual([1, 0, before]);
      return { first, last };
    };
    const [plain, mixed] = [await run({}), await run(MIXED)];
    expect(plain.last).toBeLessThan(plain.first / 4);
    expect(mixed.first).not.toBe(plain.first);
    expect(Math.abs(mixed.last / plain.last - 1)).toBeLessThan(0.02);
  });

  test.each([
    { model: 'float32 under mixed', dtype: 'float32', options: MIXED, transform: eager },
    { model: 'float32 under mixed, compiled', dtype: 'float32', options: MIXED, transform: compile },
    { model: 'float16 with an optimizer', dtype: 'float16', options: {}, transform: eager },
    { model: 'float16 with an optimizer, compiled', dtype: 'float16', options: {}, transform: compile },
  ])(
    `gradients of about 1e-8 survive in a model of $model, on ${device.name}`,
    async ({ dtype, options, transform }) => {
      const layers = (dtype) => [
        new Linear(16, 16, { dtype, device }),
        (x) => x.tanh(),
        new Linear(16, 9, { dtype, device }),
      ];
      const [model, exact] = [dtype, 'float32'].map((each) => owned(new Sequential(layers(each))));
      exact.loadStateDict(model.stateDict());
      if (dtype === 'float16') owned(new SGD(model));
      const gradientsOf = (net, dtype, options) => {
        const [x, weights] = [normal([12, 16], 1, 'float16').cast(dtype), normal([12, 9], 2).mul(1e-8)];
        // The loss is of an ordinary size, so it gives the scale no hint.
        return net.valueAndGrad(() => net.forward(x).mul(weights).sum().add(1), options)[1];
      };
      const expected = gradientsOf(exact, 'float32', {});
      const found = owned(transform(() => gradientsOf(model, dtype, options)))();
      expect(await expected.get('0.weight').abs().mean().item()).toBeLessThan(3e-8);
      expect([...found.values()].map((each) => each.dtype)).toEqual(Array(4).fill('float32'));
      expect(await errorOf(found, expected)).toBeLessThan(0.005);
      if (dtype === 'float16') {
        expect(await errorOf(gradientsOf(model, dtype, { precision: 'plain' }), expected)).toBeGreaterThan(0.5);
      }
    },
  );

  test.each([eager, compile])(
    `a step that overflows is skipped and halves the scale, on ${device.name} (%#)`,
    async (transform) => {
      const model = owned(new Linear(4, 2, { device }));
      const optimizer = owned(new SGD(model));
      const update = (gain) => {
        const loss = () => {
          const y = model.forward(normal([3, 4], 1)).cast('float32');
          // It is always 1, whatever its slope.
          return y.sub(y.stopGradient()).mul(gain).sum().add(1);
        };
        optimizer.step(model.valueAndGrad(loss, MIXED)[1]);
      };
      const step = owned(transform(update));
      const after = async (gain) => {
        const before = await model.weight.array();
        scope(() => step(tensor(gain, { device })));
        const hasMoved = String(await model.weight.array()) !== String(before);
        return [await scaleOf(optimizer), await optimizer.skippedSteps.item(), hasMoved];
      };
      expect(await after(1)).toEqual([8192, 0, true]);
      expect(await after(20)).toEqual([4096, 1, false]);
      expect(await after(20)).toEqual([2048, 2, false]);
      expect(await after(20)).toEqual([2048, 2, true]);
      // A batch whose loss is NaN is skipped too, but is no reason to lower the scale.
      expect(await after(Number.NaN)).toEqual([2048, 3, false]);
    },
  );

  const keep = () => tensor([[true], [true], [true], [false]], { device });
  test.each([
    ['the log of a softmax', (y) => y.mul(15).softmax().log()],
    ['logSoftmax', (y) => y.logSoftmax()],
    ['an entropy', (y) => y.mul(15).softmax().mul(y.mul(15).softmax().add(1e-8).log())],
    ['a binary cross-entropy', (y) => y.add(9).sigmoid().neg().add(1).add(1e-8).log()],
    ['an epsilon', (y) => y.abs().add(1).mul(keep()).stopGradient().add(1e-8).log().mul(y)],
    ['a mask of -1e9 over a whole row', (y) => where(keep(), y, -1e9).softmax().mul(y)],
  ])(`a loss written by hand with %s is as in float32, on ${device.name}`, async (_, lossOf) => {
    const model = owned(new Linear(8, 6, { device }));
    model.loadStateDict(
      new Map([
        ['weight', normal([6, 8], 2).mul(0.3)],
        ['bias', normal([6], 3).mul(0.3)],
      ]),
    );
    const run = (options) => model.valueAndGrad(() => lossOf(model.forward(normal([4, 8], 1))).mean(), options);
    const [exact, expected] = run({});
    for (const transform of [eager, compile]) {
      const [loss, found] = owned(transform(() => run(MIXED)))();
      expect((await loss.item()) / (await exact.item())).toBeCloseTo(1, 2);
      expect(await errorOf(found, expected)).toBeLessThan(0.02);
    }
  });

  test.each([
    ['linear', () => new Linear(9, 5, { device }), [2, 7, 9], (layer, x) => layer.forward(x)],
    ['matmul', () => new Linear(5, 9, { bias: false, device }), [2, 7, 9], (layer, x) => x.matmul(layer.weight)],
    [
      'einsum',
      () => new Linear(9, 5, { bias: false, device }),
      [2, 7, 9],
      (layer, x) => einsum('bti,oi->tob', x, layer.weight),
    ],
    ['a convolution', () => new Conv2d(2, 4, 3, { device }), [2, 2, 6, 6], (layer, x) => layer.forward(x)],
    [
      'a packed layer',
      () => new Linear(32, 5, { device }).quantize({ bits: 8, groupSize: 32 }),
      [7, 32],
      (layer, x) => layer.forward(x),
    ],
  ])(
    `%s runs in float16, and its loss and gradients in float32, on ${device.name}`,
    async (_, make, shape, forward) => {
      const layer = owned(make());
      const run = (options) => {
        const loss = () => {
          const y = forward(layer, normal(shape, 1));
          return [mseLoss(y, normal(y.shape, 2, y.dtype)), y.dtype];
        };
        return layer.valueAndGrad(loss, { hasAux: true, ...options });
      };
      const [[[loss, dtype], found], [[, plainDType], expected]] = [run(MIXED), run({})];
      expect([plainDType, dtype, loss.dtype]).toEqual(['float32', 'float16', 'float32']);
      expect(new Set([...found.values()].map((each) => each.dtype))).toEqual(new Set(['float32']));
      expect(await errorOf(found, expected)).toBeLessThan(0.003);
    },
  );
}
