import { cpu } from '@tensorloom/backend-cpu';
import { compile, getDevice, init, ones, registerBackend, tensor, variable, zeros } from '@tensorloom/core';
import { serializeSafetensors } from '@tensorloom/io';
import { Adam, AdamW, clipByGlobalNorm, globalNorm, Linear, Sequential, SGD } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';
import { eager, fixture, upload } from './transformer.js';

registerBackend(cpu());
const device = await init();
registerBackend(cpu({ name: 'other' }));
const other = await getDevice('other');

const named = (object) => new Map(Object.entries(object));
const onesFor = (model) => new Map([...model.parameters()].map(([name, { shape }]) => [name, ones(shape)]));
const snapshot = (...owners) => Promise.all(owners.map((owner) => serializeSafetensors(owner.stateDict())));
const failure = (name, message) => expect.objectContaining({ name, message: expect.stringMatching(message) });

describe.each([
  { mode: 'eager', transform: eager, dtype: 'float32', digits: 6 },
  { mode: 'compiled', transform: compile, dtype: 'float32', digits: 6 },
  { mode: 'eager', transform: eager, dtype: 'float64', digits: 8 },
])('$mode in $dtype, with gradients that come and go', ({ transform, dtype, digits }) => {
  const { start, gradients, runs } = fixture.optimizers;
  test.each(runs)("$name with $options ends where PyTorch's does", async ({ name, options, end }) => {
    const parameters = new Map([...upload(start, { dtype })].map(([key, value]) => [key, variable(value)]));
    const optimizer = new { SGD, Adam, AdamW }[name](parameters, options);
    const step = transform((given) => optimizer.step(given));
    for (const given of gradients) step(upload(given, { dtype }));
    for (const [key, parameter] of parameters) {
      expect([...(await parameter.data())]).toEqual(end[key].values.map((value) => expect.closeTo(value, digits)));
    }
  });
});

test('state that lacks the layers in objects, as format version 1 does, is taken over', async () => {
  const model = new Sequential(new Linear(1, 1));
  const earlier = new Adam(model);
  earlier.step(onesFor(model));
  earlier.step(named({ '0.weight': ones([1, 1]) }));
  model.parts = { head: new Linear(1, 1, { bias: false }) };
  const optimizer = new Adam(model);
  optimizer.loadStateDict(earlier.stateDict());
  const state = optimizer.stateDict();
  expect(await state.get('step').array()).toEqual([1, 2, 0]);
  expect(await state.get('0.weight.exp_avg').item()).toBeCloseTo(0.19);
  expect(await state.get('parts.head.weight.exp_avg').item()).toBe(0);
});

describe('a step', () => {
  const disposed = ones([1]);
  disposed.dispose();

  test.each([
    [SGD, {}],
    [SGD, { momentum: 0.9, weightDecay: 0.1 }],
    [AdamW, {}],
  ])('of %o with %o takes at most one kernel a parameter, even when eager', (Optimizer, options) => {
    const dispatchesFor = (layers) => {
      const model = new Sequential(Array.from({ length: layers }, () => new Linear(16, 16)));
      const [optimizer, gradients] = [new Optimizer(model, options), onesFor(model)];
      const before = device.stats().dispatches;
      optimizer.step(gradients);
      return device.stats().dispatches - before;
    };
    expect(dispatchesFor(3) - dispatchesFor(2)).toBeLessThanOrEqual(2);
  });

  test.each([
    [named({ weight: ones([1, 2]), bais: ones([1]) }), 'ArgumentError', /no parameter is named 'bais'.*weight, bias/],
    [named({ weight: ones([1, 2]), bias: ones([]) }), 'ShapeError', /bias is \[\], but must be \[1\]/],
    [named({ weight: ones([1, 2]), bias: ones([1], { dtype: 'int32' }) }), 'DTypeError', /bias must be a float/],
    [named({ weight: ones([1, 2]), bias: ones([1], { device: other }) }), 'DeviceError', /bias is on "other"/],
    [named({ weight: ones([1, 2]), bias: 1 }), 'ArgumentError', /bias must be a tensor/],
    [{ weight: ones([1, 2]) }, 'ArgumentError', /must be a Map/],
    [named({ weight: ones([1, 2]), bias: disposed }), 'DisposedError', /disposed/],
  ])('with fault %# changes nothing', async (gradients, name, message) => {
    const model = new Linear(2, 1);
    const optimizer = new AdamW(model);
    const before = await snapshot(model, optimizer);
    expect(() => optimizer.step(gradients)).toThrow(failure(name, message));
    expect(await snapshot(model, optimizer)).toEqual(before);
  });

  test.each([eager, compile])('refuses a replaced parameter, rather than train the old one (%#)', async (transform) => {
    const model = new Linear(2, 1);
    let optimizer = new SGD(model);
    const gradients = onesFor(model);
    const step = transform(() => optimizer.step(gradients));
    step();
    model.bias = variable(zeros([1]));
    expect(step).toThrow(/got its bias after this optimizer was made/);
    optimizer = new SGD(model, { lr: 1 });
    step();
    expect(await model.bias.item()).toBe(-1);
    optimizer.dispose();
    expect(step).toThrow(failure('DisposedError', /SGD optimizer was disposed/));
  });

  test('that is compiled gives the gradients of a layer that was added since', () => {
    const model = new Linear(1, 1);
    const gradients = compile(() => model.valueAndGrad(() => globalNorm(model.parameters()))[1]);
    expect(gradients().size).toBe(2);
    model.adapter = new Linear(1, 1, { bias: false });
    expect([...gradients().keys()]).toEqual(['weight', 'bias', 'adapter.weight']);
  });

  test('does not decay what noDecay picks, nor move what is frozen', async () => {
    const model = new Sequential(new Linear(1, 1), new Linear(1, 1).freeze());
    model.loadStateDict(onesFor(model));
    new SGD(model, { lr: 0.25, weightDecay: 1, noDecay: (name) => name.endsWith('bias') }).step(onesFor(model));
    expect(await Promise.all([...model.parameters().values()].map((each) => each.item()))).toEqual([0.5, 0.75, 1, 1]);
  });

  test("forgets a float16 parameter's remainder when the parameter is given another value", async () => {
    const weight = variable(tensor([1024], { dtype: 'float16' }));
    const optimizer = new SGD(named({ weight }), { lr: 0.125 });
    optimizer.step(named({ weight: ones([1]) }));
    weight.assign(tensor([1], { dtype: 'float16' }));
    optimizer.step(named({ weight: ones([1]) }));
    expect(await weight.item()).toBe(0.875);
  });
});

describe('settings', () => {
  function compiledDescent() {
    const weight = variable(tensor([8]));
    const optimizer = new SGD(named({ weight }), { lr: 1 });
    return { weight, optimizer, step: compile(() => optimizer.step(named({ weight: ones([1]) }))) };
  }

  test('reach a step that is already compiled', async () => {
    const { weight, optimizer, step } = compiledDescent();
    const path = [];
    for (const change of [{}, { lr: 0.5 }, { weightDecay: 1 }, { weightDecay: 0, momentum: 0.5 }, {}]) {
      Object.assign(optimizer, change);
      step();
      path.push(await weight.item());
    }
    expect(path).toEqual([7, 6.5, 2.75, 2.25, 1.5]);
  });

  test('momentum that is switched on takes its first gradient undampened, and goes on after a break', async () => {
    const { weight, optimizer, step } = compiledDescent();
    const path = [];
    for (const change of [{ dampening: 0.75 }, { momentum: 0.5 }, {}, { momentum: 0 }, { momentum: 0.5 }]) {
      Object.assign(optimizer, change);
      step();
      path.push(await weight.item());
    }
    // The velocities are 1, 0.75 and 0.625.
    expect(path).toEqual([7, 6, 5.25, 4.25, 3.625]);
  });

  test('are not frozen into a function that reads them, and cannot be set in one', async () => {
    const { optimizer } = compiledDescent();
    const read = compile(() => tensor(optimizer.lr));
    expect(await read().item()).toBe(1);
    optimizer.lr = 2;
    expect(await read().item()).toBe(2);
    for (const name of ['lr', 'momentum']) {
      expect(compile(() => Object.assign(optimizer, { [name]: 0.5 }))).toThrow(failure('TraceError', name));
    }
    expect(() => Object.assign(optimizer, { lr: Number.NaN })).toThrow(/lr must be a finite number/);
    expect([optimizer.lr, optimizer.momentum]).toEqual([2, 0]);
  });

  test.each([
    [() => new SGD(new Linear(1, 1), { learningRate: 1 }), /unknown option 'learningRate'/],
    [() => new SGD(new Linear(1, 1), { nesterov: true }), /nesterov needs a momentum/],
    [() => new Adam(new Linear(1, 1), { lr: -1 }), /Adam: lr must be a finite number of at least 0, but is -1/],
    [() => new AdamW(new Linear(1, 1), { betas: [0.9, 1] }), /betas must be two numbers/],
    [() => new AdamW(new Linear(1, 1), { noDecay: ['bias'] }), /noDecay must be a function/],
    [() => new AdamW(new Sequential()), /no parameters/],
    [() => new AdamW([variable(ones([1]))]), /a module or a Map/],
    [() => new AdamW(named({ a: ones([1]) })), /a must be a variable/],
    [
      () => new AdamW(named({ a: variable(ones([1])), b: variable(ones([1], { device: other })) })),
      /"cpu" and "other"/,
    ],
  ])('refuse mistake %#', (call, message) => expect(call).toThrow(message));
});

describe('the state', () => {
  test('takes no room for a frozen parameter until it is trained', async () => {
    const model = new Sequential(new Linear(100, 100).freeze(), new Linear(1, 1));
    const before = device.stats().liveBytes;
    const optimizer = new Adam(model);
    expect(device.stats().liveBytes - before).toBeLessThan(100);
    const fresh = new Map([...optimizer.stateDict()].map(([key, value]) => [key, value.contiguous()]));
    expect(fresh.has('0.weight.exp_avg')).toBe(false);

    model.unfreeze();
    optimizer.step(onesFor(model));
    await expectClose(optimizer.stateDict().get('0.weight.exp_avg').mean(), [0.1]);
    optimizer.loadStateDict(fresh);
    await expectClose(optimizer.stateDict().get('0.weight.exp_avg').mean(), [0]);
  });

  test('brings its settings along, and does not depend on the order of the parameters', async () => {
    const [a, b] = [variable(ones([1])), variable(ones([1]))];
    const source = new Adam(named({ a, b }), { lr: 1 / 3, betas: [0.5, 0.75] });
    source.step(named({ b: ones([1]) }));
    const target = new Adam(named({ b, a }));
    target.loadStateDict(source.stateDict());
    expect([target.lr, target.betas]).toEqual([1 / 3, [0.5, 0.75]]);
    target.step(named({ a: ones([1]), b: ones([1]) }));
    await expectClose(a, [2 / 3]);
    await expectClose(b, [1 / 3]);
  });

  test('starts a parameter afresh, its count too, if its moments are left out', async () => {
    const [a, b] = [variable(zeros([1])), variable(zeros([1]))];
    const optimizer = new Adam(named({ b, a }), { lr: 1 });
    const gradients = named({ a: ones([1]), b: ones([1]) });
    optimizer.step(gradients);
    optimizer.loadStateDict(new Map([...optimizer.stateDict()].filter(([key]) => !key.startsWith('b.'))));
    optimizer.step(gradients);
    expect(await optimizer.stateDict().get('step').array()).toEqual([2, 1]);
    await expectClose(b, [-2]);
  });

  const without = (key) => new Map([...new AdamW(new Linear(2, 1), { lr: 1 }).stateDict()].filter(([k]) => k !== key));
  test.each([
    [new AdamW(new Linear(3, 1), { lr: 1 }).stateDict(), /weight.exp_avg is \[1, 3\], but must be \[1, 2\]/],
    [new SGD(new Linear(2, 1), { momentum: 0.5 }).stateDict(), /weight.momentum_buffer is unexpected/],
    [new Linear(2, 1).stateDict(), /step is missing/],
    [without('bias.exp_avg'), /bias.exp_avg is missing/],
    [without().set('bias.exp_avg_sq', ones([1], { dtype: 'float16' })), /bias.exp_avg_sq was rounded to float16/],
    [without('lr=1').set('lr=fast', zeros([0])), /lr=fast is unexpected/],
    [without('lr=1').set('lr=-1', zeros([0])), /lr must be a finite number/],
  ])('with fault %# is refused, and nothing changes', async (state, message) => {
    const model = new Linear(2, 1);
    const optimizer = new AdamW(model);
    optimizer.step(onesFor(model));
    const before = await snapshot(optimizer);
    expect(() => optimizer.loadStateDict(state)).toThrow(message);
    expect(await snapshot(optimizer)).toEqual(before);
  });

  test('is freed by dispose', () => {
    const model = new Linear(2, 1, { dtype: 'float16' });
    const gradients = onesFor(model);
    const { liveTensors } = device.stats();
    const optimizer = new AdamW(model);
    optimizer.step(gradients);
    optimizer.dispose();
    expect(device.stats().liveTensors).toBe(liveTensors);
    expect(() => optimizer.step(gradients)).toThrow(failure('DisposedError', /AdamW/));
  });
});

describe('clipByGlobalNorm', () => {
  const gradients = named({ a: tensor([300]), b: tensor([[0, -400]], { dtype: 'float16' }) });

  test('scales all gradients alike, in their own dtypes, though float16 could not hold their squares', async () => {
    expect(await globalNorm(gradients).item()).toBe(500);
    const clipped = clipByGlobalNorm(gradients, 5);
    await expectClose(clipped.get('a'), [3]);
    await expectClose(clipped.get('b'), [0, -4]);
    expect(clipped.get('b').dtype).toBe('float16');
  });

  test('leaves small gradients as they are', async () => {
    for (const maxNorm of [501, Infinity]) await expectClose(clipByGlobalNorm(gradients, maxNorm).get('a'), [300]);
    await expectClose(clipByGlobalNorm(named({ a: zeros([1]) }), 1).get('a'), [0]);
    expect(clipByGlobalNorm(new Map(), 1).size).toBe(0);
  });

  test.each([undefined, -1, Number.NaN])('refuses a maxNorm of %s', (maxNorm) => {
    expect(() => clipByGlobalNorm(gradients, maxNorm)).toThrow(/maxNorm must be a number/);
  });
});
