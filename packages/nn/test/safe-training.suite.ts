import { check, compile, ones, scope, tensor, variable } from '@tensorloom/core';
import { AdamW, buffer, clipByGlobalNorm, crossEntropy, Linear, Sequential, SGD } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';

const contentsOf = async (...owners) =>
  Promise.all(owners.flatMap((owner) => [...owner.stateDict()].map(async ([name, x]) => [name, await x.array()])));

/** What keeps a training run's weights whole, on every backend. */
export function describeSafeTraining(device) {
  const ints = (values) => tensor(values, { dtype: 'int32', device });
  const rows = tensor([1, 2, Number.NaN, Infinity], { shape: [4, 1], device });

  function start(enclose, { dtype, Optimizer = AdamW, options, before, after } = {}) {
    const model = new Sequential(new Linear(1, 3, { dtype, device }));
    model.spare = new Linear(1, 1, { device });
    const optimizer = new Optimizer(model, { lr: 0.1, weightDecay: 0.1, ...options });
    const run = enclose((x, labels) => {
      before?.(labels);
      const [loss, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(x), labels));
      optimizer.step(clipByGlobalNorm(gradients, 1));
      after?.(labels, model);
      return loss;
    });
    const step = (row, label) => run(rows.take(ints([row])).cast(dtype ?? 'float32'), ints([label]));
    return { model, optimizer, step };
  }

  /** A run with the bad step in its middle must end where one without it does. */
  async function expectSkipped(enclose, settings, bad, message) {
    const [run, twin] = [start(enclose, settings), start(enclose, settings)];
    twin.model.loadStateDict(run.model.stateDict());
    for (const { step } of [run, twin]) step(0, 0);
    const loss = run.step(...bad);
    expect(await contentsOf(run.model, run.optimizer)).toEqual(await contentsOf(twin.model, twin.optimizer));
    for (const { step } of [run, twin]) expect(await step(1, 1).item()).toBeGreaterThan(0);
    expect(await contentsOf(run.model, run.optimizer)).toEqual(await contentsOf(twin.model, twin.optimizer));
    expect(await Promise.all([run, twin].map(({ optimizer }) => optimizer.skippedSteps.item()))).toEqual([1, 0]);
    if (message) await expect(loss.item()).rejects.toThrow(message);
  }

  const notTwo = (labels) => check(labels.notEqual(2), 'no twos');

  describe.each([
    [
      'eager',
      (fn) =>
        (...args) =>
          scope(() => fn(...args)),
    ],
    ['compiled', compile],
  ])(`on ${device.name}, a step that is %s`, (_, enclose) => {
    test.each([
      ['a label out of range', [0, 3], /target is out of the range/],
      ['an input from failed work', [4, 0], /take: an index/],
      ['a NaN', [2, 0]],
      ['an infinity', [3, 0]],
    ])('is skipped for %s', (_, bad, message) => expectSkipped(enclose, {}, bad, message));

    test('is skipped for a check of its own', () => expectSkipped(enclose, { before: notTwo }, [0, 2], 'no twos'));

    test('leaves momentum and float16 remainders alone when it is skipped', () =>
      expectSkipped(enclose, { dtype: 'float16', Optimizer: SGD, options: { momentum: 0.9 } }, [2, 0]));

    test('leaves a parameter alone that the loss does not use', async () => {
      const { model, optimizer, step } = start(enclose);
      const before = await contentsOf(model.spare);
      step(0, 0);
      expect(await contentsOf(model.spare)).toEqual(before);
      expect(await optimizer.stateDict().get('step').array()).toEqual([1, 1, 0, 0]);
    });

    test('reads nothing from the device', () => {
      const { step } = start(enclose);
      const { downloadedBytes } = device.stats();
      for (const label of [0, 3, 1]) step(0, label);
      expect(device.stats().downloadedBytes).toBe(downloadedBytes);
    });

    test('leaves a running mean as the last sound step left it', async () => {
      const model = new Linear(1, 3, { device });
      model.mean = buffer(tensor([0], { device }));
      const optimizer = new SGD(model, { lr: 0.1 });
      const step = enclose((x, label) =>
        scope(() => {
          check(label.less(3), 'no such class');
          model.mean.assign(model.mean.add(x.reshape([1])));
          const [loss, gradients] = model.valueAndGrad(() => crossEntropy(model.forward(x.sub(model.mean)), label));
          optimizer.step(gradients);
          return loss;
        }),
      );
      const x = ones([1, 1], { device });
      const losses = [0, 7, 1].map((label) => step(x, ints([label])));
      await expect(losses[1].item()).rejects.toMatchObject({ name: 'CheckError' });
      expect(await losses[2].item()).toBeGreaterThan(0);
      expect([await model.mean.array(), await optimizer.skippedSteps.item()]).toEqual([[2], 1]);
    });

    test('goes on after a failure has spoiled a running total', async () => {
      const total = variable(ints([0]));
      const after = (labels) => total.assign(total.add(rows.take(labels).cast('int32').reshape([1])));
      const { optimizer, step } = start(enclose, { after });
      for (const label of [4, 0, 1]) step(0, label);
      expect(await optimizer.skippedSteps.item()).toBe(1);
      await expect(total.item()).rejects.toMatchObject({ name: 'CheckError' });
    });
  });

  test(`on ${device.name}, a skipped step does not take back what was loaded before its scope`, async () => {
    const { model, step } = start(
      (fn) =>
        (...args) =>
          scope(() => fn(...args)),
      { before: notTwo },
    );
    const [{ bias }] = model.layers;
    scope(() => {
      bias.assign(tensor([1, 2, 3], { device }));
      step(0, 2);
    });
    expect(await bias.array()).toEqual([1, 2, 3]);
  });

  test(`on ${device.name}, a rate that is set in a scope whose check fails holds for later steps`, async () => {
    const { optimizer, step } = start((fn) => fn);
    scope(() => {
      optimizer.lr = 0.5;
      check(tensor(false, { device }), 'bad batch');
      step(0, 0);
    });
    step(0, 0);
    expect(await optimizer.skippedSteps.item()).toBe(1);
  });

  test(`on ${device.name}, a compiled step is taken back if a check after it fails`, () =>
    expectSkipped(compile, { after: notTwo }, [0, 2], 'no twos'));

  test(`on ${device.name}, weights that a compiled step clamps afterwards outlive a bad label`, () => {
    const after = (_, { layers: [{ weight }] }) => weight.assign(weight.clamp(-0.5, 0.5));
    return expectSkipped(compile, { after }, [0, 3], /out of the range/);
  });

  test(`on ${device.name}, a shared weight takes two equal values, and two others are an error`, async () => {
    const layer = new Linear(2, 1, { bias: false, device });
    layer.tied = layer.weight;
    const load = async (weight, tied) => {
      const entries = Object.entries({ weight, tied }).map(([name, row]) => [name, tensor([row], { device })]);
      layer.loadStateDict(new Map(entries));
      return layer.weight.array();
    };
    await expect(load([1, 2], [1, 3])).rejects.toThrow(/weight and tied are one variable/);
    expect(await load([Number.NaN, 2], [Number.NaN, 2])).toEqual([[Number.NaN, 2]]);
    expect(await ones([1], { device }).item()).toBe(1);
  });
}
