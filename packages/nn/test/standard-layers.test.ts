import { cpu } from '@tensorloom/backend-cpu';
import {
  ArgumentError,
  CheckError,
  checkpoint,
  compile,
  DTypeError,
  full,
  grad,
  init,
  LimitError,
  manualSeed,
  ones,
  randn,
  registerBackend,
  relu,
  ShapeError,
  scope,
  tensor,
  zeros,
} from '@tensorloom/core';
import * as nn from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';
import { describeStandardLayers } from './standard-layers.suite.js';

registerBackend(cpu());
const device = await init();
const ints = (values) => tensor(values, { dtype: 'int32' });

describeStandardLayers(device, [
  { mode: 'eager' },
  { mode: 'compiled' },
  { mode: 'checkpointed' },
  { mode: 'mixed' },
  { mode: 'eager', dtype: 'float16' },
  { mode: 'eager', dtype: 'float64', only: /cumulative|plain/ },
]);

describe('batch norm', () => {
  const network = () => {
    manualSeed(1);
    return new nn.Sequential(new nn.Conv2d(2, 4, 3), new nn.BatchNorm2d(4), relu, new nn.Conv2d(4, 1, 1));
  };
  const statistics = (net) => Promise.all([...net.buffers().values()].map(async (each) => [...(await each.data())]));

  async function train(enclose, { wrap = (fn) => fn, precision = 'plain', seeds = [1, 2, 3] } = {}) {
    const net = network();
    const optimizer = new nn.SGD(net, { lr: 0.01 });
    const loss = wrap((x) => net.forward(x).square().mean());
    const step = enclose((x) => optimizer.step(net.valueAndGrad(() => loss(x), { precision })[1]));
    for (const seed of seeds) step(seed ? randn([4, 2, 5, 5], { seed }) : full([4, 2, 5, 5], Number.NaN));
    return statistics(net);
  }
  const eagerly = (fn) => (x) => scope(() => fn(x));
  const near = (lists, digits) => lists.map((list) => list.map((value) => expect.closeTo(value, digits)));

  test('updates its statistics once in each step, however the step is run', async () => {
    const wanted = await train(eagerly);
    expect(wanted[2]).toEqual([3]);
    expect(await train(compile)).toEqual(near(wanted, 5));
    expect(await train(compile, { wrap: checkpoint })).toEqual(near(wanted, 5));
    expect(await train(compile, { wrap: checkpoint, precision: 'mixed' })).toEqual(near(wanted, 2));
  });

  test.each([eagerly, compile])('keeps the NaN of a skipped step out of its statistics (%#)', async (enclose) => {
    const [mean, variance] = await train(enclose, { seeds: [1, 2] });
    expect(await train(enclose, { seeds: [1, 0, 2] })).toEqual([mean, variance, [3]]);
  });

  test('in eval mode costs a compiled convolution no dispatch', () => {
    const dispatchesOf = (net) => {
      const [run, x] = [compile((x) => net.forward(x)), ones([1, 2, 5, 5])];
      run(x);
      const before = device.stats().dispatches;
      run(x);
      return device.stats().dispatches - before;
    };
    const convolution = new nn.Conv2d(2, 4, 3, { bias: false });
    const alone = dispatchesOf(convolution);
    expect(alone).toBeGreaterThan(0);
    expect(dispatchesOf(new nn.Sequential(convolution, new nn.BatchNorm2d(4), relu).eval())).toBe(alone);
  });

  test('leaves its statistics alone for an empty batch, and for one that it refuses', async () => {
    const norm = new nn.BatchNorm1d(1);
    expect(() => norm.forward(ones([1, 1]))).toThrow(/more than one value for each channel/);
    expect(await statistics(norm)).toEqual([[0], [1], [0]]);
    expect(norm.forward(ones([0, 1])).shape).toEqual([0, 1]);
    expect((await statistics(norm)).slice(0, 2)).toEqual([[0], [1]]);
  });
});

describe('a recurrent layer', () => {
  test('goes on from the state that it gave', async () => {
    const [lstm, x] = [new nn.LSTM(2, 3, { numLayers: 2 }), randn([5, 2, 2], { seed: 1 })];
    const [, state] = lstm.forward(x.slice([0, 3]));
    await expectClose(lstm.forward(x.slice([3]), state)[0], await lstm.forward(x)[0].slice([3]).data());
  });

  test('is not touched by what the padding holds', async () => {
    const gru = new nn.GRU(1, 2, { bidirectional: true });
    const learn = (padding) =>
      gru.valueAndGrad(() => gru.forward(tensor([[1], [2], [padding]]), null, { lengths: ints(2) })[0].sum());
    const [clean, dirty] = [learn(0), learn(Number.NaN)];
    expect(await dirty[0].item()).toBe(await clean[0].item());
    for (const [name, gradient] of clean[1]) await expectClose(dirty[1].get(name), await gradient.data());
    await expect(gru.forward(ones([3, 1]), null, { lengths: ints(4) })[0].data()).rejects.toThrow(CheckError);
  });
});

test("under mixed precision, a transposed convolution's weight gets a gradient that float16 could not hold", async () => {
  const layer = new nn.ConvTranspose2d(2, 2, 2, { stride: 2 });
  const x = full([1, 2, 11, 11], 601);
  const [, gradients] = layer.valueAndGrad(() => layer.forward(x).sum(), { precision: 'mixed' });
  expect(new Set(await gradients.get('weight').data())).toEqual(new Set([121 * 601]));
  expect(new Set(await gradients.get('bias').data())).toEqual(new Set([22 * 22]));
});

test('losses keep a masked class and an ignored target out of the gradient', async () => {
  const [x, target] = [tensor([[0, -Infinity]]), tensor([[1, 0]])];
  expect(await nn.klDiv(x, target).item()).toBe(0);
  await expectClose(grad((x) => nn.klDiv(x, target, { reduction: 'sum' }))(x), [-1, 0]);
  const rows = tensor([
    [-1, -2],
    [Number.NaN, -Infinity],
  ]);
  expect(await nn.nllLoss(rows, ints([1, -100])).item()).toBe(2);
  await expectClose(grad((x) => nn.nllLoss(x, ints([1, -100])))(rows), [0, -1, 0, 0]);
  await expect(nn.nllLoss(rows, ints([1, -1])).item()).rejects.toThrow(/neither one of the 2 classes/);
});

test('an infinity reaches only the resized pixels that draw on it', async () => {
  const x = tensor([[[Infinity, 1, 2, 3, 4, 5, 6]]]);
  expect(await nn.interpolate(x, { size: 3, mode: 'area' }).array()).toEqual([
    [[Infinity, expect.closeTo(3), expect.closeTo(5)]],
  ]);
  expect(await nn.interpolate(x.slice('...', [0, 5]), { size: 3, mode: 'area' }).array()).toEqual([
    [[Infinity, expect.closeTo(2), 3.5]],
  ]);
});

const image = ones([1, 2, 4, 4]);
test.each([
  [() => nn.batchNorm(image, null, null), ArgumentError, /both mean and variance/],
  [
    () => nn.batchNorm(image, zeros([2]), ones([2]), null, null, { training: true }),
    ArgumentError,
    /must be a variable/,
  ],
  [() => nn.batchNorm(image, zeros([4]), ones([4])), ShapeError, /2 channels on axis 1, but mean is \[4\]/],
  [() => new nn.BatchNorm1d(2).forward(image), ShapeError, /\[batch, 2\] or \[batch, 2, length\]/],
  [() => new nn.BatchNorm2d(2, { momentum: 9 }), ArgumentError, /momentum/],
  [() => nn.groupNorm(image, 3), ShapeError, /do not divide into 3 groups/],
  [() => nn.groupNorm(image.cast('int32'), 1), DTypeError, /expected floats/],
  [() => nn.convTranspose2d(image, ones([3, 2, 2, 2])), ShapeError, /weight must be \[2, out/],
  [() => nn.convTranspose2d(image, ones([2, 2, 2, 2]), null, { padding: 3 }), ShapeError, /leaves nothing/],
  [() => new nn.ConvTranspose1d(1, 1, 2, { outputPadding: 1 }), ArgumentError, /less than the stride/],
  [() => nn.interpolate(image, { size: 2, scaleFactor: 2 }), ArgumentError, /either size or scaleFactor/],
  [() => nn.interpolate(image, { scaleFactor: 0.1 }), ArgumentError, /at least 1 long/],
  [() => nn.interpolate(image, { size: 2, antialias: true }), ArgumentError, /antialias needs a linear or cubic mode/],
  [
    () => nn.interpolate(image.slice(0), { size: 2, mode: 'bilinear' }),
    ShapeError,
    /\[batch, channels, height, width\]/,
  ],
  [() => nn.interpolate(image, { size: 1e6 }), LimitError, /elements/],
  [() => nn.adaptiveAvgPool2d(image, [0, 1]), ArgumentError, /size must be/],
  [() => nn.l1Loss(ones([3, 1]), ones([3])), ShapeError, /target of shape \[3\] does not broadcast/],
  [() => nn.huberLoss(image, image, { delta: 0 }), ArgumentError, /delta/],
  [() => nn.nllLoss(ones([2, 3]), ones([2])), DTypeError, /integers/],
  [() => new nn.LSTM(2, 3, { projSize: 3 }), ArgumentError, /less than hiddenSize/],
  [() => new nn.GRU(2, 3, { projSize: 1 }), ArgumentError, /unknown option 'projSize'/],
  [() => new nn.LSTM(2, 3).forward(ones([4, 2]), ones([1, 3])), ArgumentError, /pair of tensors/],
  [() => new nn.GRU(2, 3).forward(ones([4, 5, 2]), ones([5, 3])), ShapeError, /state must be \[1, 5, 3\]/],
  [() => new nn.GRU(2, 3).forward(ones([4, 5, 3])), ShapeError, /\[sequence, batch, 2\]/],
])('refuses %s', (call, type, message) => {
  expect(call).toThrow(type);
  expect(call).toThrow(message);
});
