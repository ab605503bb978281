import { wasm } from '@tensorloom/backend-wasm';
import {
  checkpoint,
  compile,
  full,
  grad,
  init,
  ones,
  randint,
  randn,
  registerBackend,
  scope,
  tensor,
} from '@tensorloom/core';
import { loadSafetensors, serializeSafetensors } from '@tensorloom/io';
import { AdamW, crossEntropy, Linear, Module, mseLoss, SGD, scaledDotProductAttention } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { describeMixedPrecision, errorOf, Gpt, MIXED, owned, scaleOf } from './mixed-precision.suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await init();
describeMixedPrecision(device);

/** The dtype of what `fn` gives under mixed precision. */
function dtypeOf(fn) {
  let dtype: string;
  const loss = (x) => {
    dtype = fn(x).dtype;
    return x.sum();
  };
  scope(() => grad(loss, MIXED)(ones([2, 2])));
  return dtype;
}

describe('under mixed precision', () => {
  test('sums and powers of a product are float32, and other ops keep to float16', () => {
    const of = (name, ...rest) => dtypeOf((x) => x.matmul(x)[name](...rest));
    const widened = [of('sum'), of('mean'), of('variance'), of('cumSum'), of('square'), of('exp'), of('pow', 3)];
    expect(widened).toEqual(Array(7).fill('float32'));
    expect([of('relu'), of('max'), of('mul', 2)]).toEqual(Array(3).fill('float16'));
    expect(dtypeOf((x) => scaledDotProductAttention(x, x, x))).toBe('float16');
  });

  test.each(['softmax', 'logSoftmax', 'sigmoid', 'softplus', 'log', 'log1p', 'log2', 'rsqrt', 'reciprocal', 'tan'])(
    '%s of float16 is float32, and elsewhere float16',
    (name) => {
      expect(dtypeOf((x) => x.matmul(x)[name]())).toBe('float32');
      expect(ones([2], { dtype: 'float16' })[name]().dtype).toBe('float16');
    },
  );

  test('only a number that float16 would lose makes a result float32', () => {
    for (const name of ['add', 'div', 'maximum', 'clamp']) {
      const beside = (number) => dtypeOf((x) => x.matmul(x)[name](number));
      expect([1e-8, -1e-5, -1e9, 65505].map(beside)).toEqual(Array(4).fill('float32'));
      expect([0, 1e-4, -65504, -Infinity].map(beside)).toEqual(Array(4).fill('float16'));
      expect(ones([2], { dtype: 'float16' })[name](1e-8).dtype).toBe('float16');
    }
  });

  test('a product with integers is left alone', () => {
    expect(dtypeOf((x) => x.matmul(x.cast('int32')))).toBe('float32');
  });

  test('a loss beyond float16 is right, and so is its first gradient', async () => {
    const model = owned(new Linear(8, 8));
    const run = (options) =>
      model.valueAndGrad(
        () =>
          model
            .forward(randn([64, 8], { seed: 1 }).mul(200))
            .square()
            .sum(),
        options,
      );
    const [[loss, found], [exact, expected]] = [run(MIXED), run({})];
    expect(await exact.item()).toBeGreaterThan(1e6);
    expect((await loss.item()) / (await exact.item())).toBeCloseTo(1, 2);
    expect(await errorOf(found, expected)).toBeLessThan(0.003);
  });

  test('checkpoint changes no gradient', async () => {
    const [model, ids] = [owned(new Gpt({ device })), randint(0, 37, [2, 8])];
    const run = (forward) => model.valueAndGrad(() => crossEntropy(forward(ids), ids.reshape([-1])), MIXED)[1];
    const forward = (x) => model.forward(x);
    expect(await errorOf(run(checkpoint(forward)), run(forward))).toBe(0);
  });

  test('an error leaves later products in float32, and an unknown precision is refused', () => {
    const x = ones([2, 2]);
    expect(() => grad((y) => y.matmul(ones([3, 3])), MIXED)(x)).toThrow('cannot multiply');
    expect(x.matmul(x).dtype).toBe('float32');
    expect(() => grad((y) => y.sum(), { precision: 'half' })).toThrow('one of mixed, scaled, plain');
  });
});

describe('the loss scale', () => {
  const start = (options = MIXED) => {
    const model = owned(new Linear(2, 3));
    const optimizer = owned(new AdamW(model, { lr: 0 }));
    const update = (label) => {
      optimizer.step(model.valueAndGrad(() => crossEntropy(model.forward(full([1, 2], 0.1)), label), options)[1]);
    };
    const compiled = owned(compile(update));
    return { model, optimizer, step: (label = 0) => scope(() => compiled(tensor([label], { dtype: 'int32' }))) };
  };
  const stateOf = ({ optimizer }) => optimizer.stateDict().get('loss_scale').array();

  test('doubles after 200 steps with no overflow', async () => {
    const run = start();
    for (let i = 0; i < 199; i++) run.step();
    const scale = await scaleOf(run.optimizer);
    expect(await stateOf(run)).toEqual([scale, 199]);
    run.step();
    expect(await stateOf(run)).toEqual([2 * scale, 0]);
  });

  test('outlives a failed check', async () => {
    const run = start();
    run.step();
    const before = await stateOf(run);
    run.step(3);
    expect([await stateOf(run), await run.optimizer.skippedSteps.item()]).toEqual([before, 1]);
  });

  test('is saved with the optimizer, and starts afresh from a file that has none', async () => {
    const [saved, plain, resumed] = [start(), start({}), start()];
    for (const run of [saved, plain, resumed]) run.step();
    saved.optimizer
      .stateDict()
      .get('loss_scale')
      .assign(tensor([32, 7]));
    const resumeFrom = async ({ optimizer }) => {
      const { tensors } = await loadSafetensors(await serializeSafetensors(optimizer.stateDict()));
      resumed.optimizer.loadStateDict(tensors);
      resumed.step();
      return stateOf(resumed);
    };
    const fresh = await stateOf(resumed);
    expect(await resumeFrom(saved)).toEqual([32, 8]);
    expect(plain.optimizer.stateDict().has('loss_scale')).toBe(false);
    expect(await resumeFrom(plain)).toEqual(fresh);
  });

  test('is the same in all the optimizers of a model, and a disposed one is let go', async () => {
    const model = owned(new Linear(2, 3));
    const optimizers = [...model.parameters()].map((entry) => owned(new SGD(new Map([entry]))));
    const pass = owned(compile(() => void model.valueAndGrad(() => model.forward(ones([1, 2])).mean(), MIXED)));
    pass();
    const [first, second] = await Promise.all(optimizers.map((optimizer) => stateOf({ optimizer })));
    expect([second, second[1]]).toEqual([first, 1]);
    optimizers[0].dispose();
    pass();
    expect(await stateOf({ optimizer: optimizers[1] })).toEqual([first[0], 2]);
  });
});

describe('a float16 module', () => {
  const half = { dtype: 'float16' };

  test('learns from a loss that the user scales past float16', async () => {
    const model = owned(new Linear(1, 1, { bias: false, ...half }));
    model.weight.assign(full([1, 1], 0, half));
    const optimizer = owned(new SGD(model, { lr: 0.1 }));
    const step = () => {
      const scaled = () => mseLoss(model.forward(ones([4, 1], half)), full([4, 1], 10, half)).mul(1024);
      const [loss, gradients] = model.valueAndGrad(scaled);
      optimizer.step(new Map([...gradients].map(([name, each]) => [name, each.cast('float32').div(1024)])));
      return loss.item();
    };
    expect([await step(), await model.weight.item()]).toEqual([Infinity, 2]);
    for (let i = 0; i < 40; i++) await step();
    expect(await model.weight.item()).toBeCloseTo(10, 1);
  });

  test('with no optimizer has finite float16 gradients, for an update by hand', async () => {
    const model = owned(new Linear(1, 1, { bias: false, ...half }));
    model.weight.assign(full([1, 1], 0, half));
    const [, gradients] = model.valueAndGrad(() =>
      model
        .forward(ones([1, 1], half))
        .mul(100)
        .add(1)
        .sum(),
    );
    model.weight.assign(model.weight.sub(gradients.get('weight').mul(0.5)));
    expect(await model.weight.item()).toBe(-50);
  });

  test('is scaled only while each trainable parameter has an optimizer, compiled too', () => {
    const model = owned(new Linear(2, 2, half));
    const pass = owned(compile(() => model.valueAndGrad(() => model.forward(ones([1, 2], half)).sum())[1]));
    const dtypes = [pass().get('weight').dtype];
    const optimizers = [...model.parameters()].map((entry) => {
      const optimizer = owned(new SGD(new Map([entry])));
      dtypes.push(pass().get('weight').dtype);
      return optimizer;
    });
    optimizers[0].dispose();
    expect([...dtypes, pass().get('weight').dtype]).toEqual(['float16', 'float16', 'float32', 'float16']);
  });
});

test('a warm step walks no module tree, and still sees a layer that is added to a list', () => {
  let walks = 0;
  class Stack extends Module {
    layers = [new Linear(2, 2)];
    spares = { all: [] };
    forward = (x) => this.layers[0].forward(x);
    members() {
      walks++;
      return super.members();
    }
  }
  const model = owned(new Stack());
  const optimizer = owned(new AdamW(model));
  const update = () => {
    optimizer.step(model.valueAndGrad(() => model.forward(ones([1, 2])).sum(), MIXED)[1]);
    return model.parameters().size;
  };
  const step = owned(compile(update));
  for (let i = 0; i < 2; i++) step();
  walks = 0;
  expect([step(), step(), walks]).toEqual([2, 2, 0]);
  model.spares.all.push(new Linear(2, 2));
  expect(step()).toBe(4);
});
