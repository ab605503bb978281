import { cpu } from '@tensorloom/backend-cpu';
import {
  compile,
  getRandomState,
  init,
  manualSeed,
  registerBackend,
  scope,
  setRandomState,
  tensor,
} from '@tensorloom/core';
import { loadSafetensors, serializeSafetensors } from '@tensorloom/io';
import { cosineSchedule, warmupSchedule } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { describeTraining } from './training.suite.js';
import { eager, fixture, schedule, startTraining, Transformer } from './transformer.js';

registerBackend(cpu());
describeTraining(await init(), { eagerSteps: 200 });

async function losses(training, from, to) {
  const found = [];
  for (let index = from; index < to; index++) found.push((await training.run(index)).loss);
  return found;
}

describe('a resumed run', () => {
  test.each([
    { how: 'eager', transform: eager },
    { how: 'compiled', transform: compile },
    { how: 'loaded after its step was compiled', transform: compile, stepsBefore: 2 },
    { how: 'in float16', transform: compile, dtype: 'float16' },
  ])('equals the unbroken one, with dropout and a schedule, $how', async ({ transform, stepsBefore = 0, dtype }) => {
    manualSeed(1);
    const unbroken = startTraining(transform, { dropout: 0.2, dtype });
    await losses(unbroken, 0, 5);
    const weights = await serializeSafetensors(unbroken.model.stateDict(), { metadata: { random: getRandomState() } });
    const moments = await serializeSafetensors(unbroken.optimizer.stateDict());
    const expected = await losses(unbroken, 5, 10);

    manualSeed(2);
    const resumed = startTraining(transform, { dropout: 0.2, dtype });
    await losses(resumed, 0, stepsBefore);
    const { tensors, metadata } = await loadSafetensors(weights);
    resumed.model.loadStateDict(tensors);
    resumed.optimizer.loadStateDict((await loadSafetensors(moments)).tensors);
    setRandomState(metadata.random);
    expect(resumed.optimizer.lr).toBe(schedule(4));
    expect(await losses(resumed, 5, 10)).toEqual(expected);
    for (const part of ['model', 'optimizer']) {
      const [actual, wanted] = [resumed, unbroken].map((run) => serializeSafetensors(run[part].stateDict()));
      expect(await actual).toEqual(await wanted);
    }
    if (transform === compile) expect(resumed.calls).toBe(1);
  });

  test('refuses a random state that getRandomState did not give', () => {
    for (const state of [undefined, 7, '7', '1:-2']) expect(() => setRandomState(state)).toThrow(/getRandomState/);
  });
});

describe('a compiled step', () => {
  test('draws new dropout at each call, and is traced again for eval()', async () => {
    const training = startTraining(compile, { dropout: 0.5 });
    training.optimizer.step = () => {};
    const twice = async () => [(await training.run(0)).loss, (await training.run(0)).loss];
    expect(new Set(await twice()).size).toBe(2);
    expect(training.calls).toBe(1);
    training.model.eval();
    const [{ loss }] = fixture.transformer.steps;
    expect(await twice()).toEqual([expect.closeTo(loss, 5), expect.closeTo(loss, 5)]);
    expect(training.calls).toBe(2);
  });

  test('follows freeze() and unfreeze() as an eager one does', async () => {
    const [expected, actual] = [startTraining(eager), startTraining(compile)];
    const bias = actual.model.layers[0].linear1.bias;
    for (const [index, change] of ['unfreeze', 'freeze', 'freeze', 'unfreeze', 'unfreeze'].entries()) {
      for (const { model } of [expected, actual]) model.layers[0][change]();
      const before = await bias.array();
      expect((await actual.run(index)).loss).toBeCloseTo((await expected.run(index)).loss, 5);
      expect(String(await bias.array()) === String(before)).toBe(change === 'freeze');
    }
    expect(actual.calls).toBe(2);
  });
});

test('valueAndGrad names a shared parameter once, leaves out the frozen, and passes on extras', () => {
  const model = new Transformer();
  for (const layer of model.layers) layer.freeze();
  scope(() => {
    const ids = tensor([[0, 1, 2, 3, 4, 5]], { dtype: 'int32' });
    const [[loss, extra], gradients] = model.valueAndGrad(() => [model.forward(ids).sum(), 'extra'], { hasAux: true });
    expect([loss.shape, extra]).toEqual([[], 'extra']);
    expect([...gradients.keys()]).toEqual(['tokens.weight', 'positions', 'norm.weight', 'norm.bias']);
  });
});

describe('schedules', () => {
  test("give PyTorch's LinearLR and CosineAnnealingLR, and then stay", () => {
    const rates = fixture.transformer.steps.map(({ lr }) => expect.closeTo(lr, 12));
    expect(rates.map((_, step) => schedule(step))).toEqual(rates);
    expect([20, 21, 1000].map(schedule)).toEqual([0.003, 0.003, 0.003]);
    expect([0, 1, 2, 3].map(warmupSchedule({ lr: 5, warmupSteps: 2.5 }))).toEqual([2, 4, 5, 5]);
    expect([0, 1].map(cosineSchedule({ lr: 1, totalSteps: 1, warmupSteps: 1 }))).toEqual([1, 0]);
  });

  test.each([
    [() => cosineSchedule({ lr: 1 }), /totalSteps must be a finite number/],
    [() => cosineSchedule({ lr: 1, steps: 5 }), /unknown option 'steps'/],
    [() => cosineSchedule({ lr: 1, totalSteps: 5, warmupSteps: 6 }), /warmupSteps \(6\) is more than totalSteps/],
    [() => cosineSchedule({ lr: 1, totalSteps: 5, minLr: 2 }), /minLr \(2\) is more than lr/],
    [() => warmupSchedule({ lr: 1, warmupSteps: 2 })(-1), /the step must be a whole number/],
  ])('refuse mistake %#', (call, message) => expect(call).toThrow(message));
});
