import { cpu } from '@tensorloom/backend-cpu';
import {
  compile,
  getDevice,
  grad,
  init,
  manualSeed,
  ones,
  randint,
  randn,
  registerBackend,
  scope,
  tensor,
  valueAndGrad,
  zeros,
} from '@tensorloom/core';
import { avgPool2d, conv1d, conv2d, crossEntropy, dropout, maxPool2d, mseLoss, rope } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

// Their values are checked against PyTorch's by the conformance suite. This is the rest of what they promise.

const launched = [];
const plugin = cpu();
/** Notes the kind of each kernel that runs, and takes no buffer over 64 kB. */
registerBackend({
  ...plugin,
  name: 'watched',
  async start() {
    const backend = await plugin.start();
    const [prepare, launch] = [backend.prepare.bind(backend), backend.launch.bind(backend)];
    const kinds = new Map();
    backend.info = { ...backend.info, limits: { ...backend.info.limits, maxBufferSize: 2 ** 16 } };
    backend.prepare = (kernel) => {
      const program = prepare(kernel);
      kinds.set(program, kernel.kind);
      return program;
    };
    backend.launch = (program, call) => {
      launched.push(kinds.get(program));
      launch(program, call);
    };
    return backend;
  },
});
const device = await init();
registerBackend(plugin);
const roomy = await getDevice('cpu');

const ids = (values) => tensor(values, { dtype: 'int32' });
const random = (...shape) => randn(shape, { seed: shape.length, dtype: 'float64' });

function kernelsOf(fn) {
  launched.length = 0;
  scope(() => void fn());
  return [...launched];
}

describe('rope', () => {
  const x = randn([3, 2, 8], { seed: 1 }).transpose(0, 1);

  test('is one kernel that uploads nothing, and fuses with its neighbours', () => {
    const offset = ids(5);
    rope(x);
    const { uploadedBytes } = device.stats();
    expect(kernelsOf(() => rope(x, { offset, interleaved: true }))).toEqual(['map']);
    expect(device.stats().uploadedBytes).toBe(uploadedBytes);
    const fused = compile((y, start) => rope(y.add(1), { offset: start }).relu());
    expect(kernelsOf(() => fused(x, offset))).toEqual(['map']);
    fused.dispose();
  });

  test('keeps only its latest tables, and a compiled function keeps its own', async () => {
    const expected = await rope(x, { base: 7 }).data();
    const turn = compile((y) => rope(y, { base: 7 }));
    turn(x);
    const { liveTensors, liveBytes } = device.stats();
    for (let base = 100; base < 200; base++) rope(x, { base }).dispose();
    await expectClose(turn(x), expected);
    turn.dispose();
    expect(device.stats()).toMatchObject({ liveTensors: liveTensors + 1, liveBytes: liveBytes + 4 * x.size });
  });
});

describe('convolution', () => {
  test('is one copy and one product, or less', () => {
    const [x, bias] = [ones([2, 4, 12, 12]), ones([4])];
    const [square, point, depthwise] = [ones([4, 2, 3, 3]), ones([4, 4, 1, 1]), ones([4, 1, 3, 3])];
    expect(kernelsOf(() => conv2d(x, square, bias, { groups: 2 }))).toEqual(['map', 'matmul']);
    expect(kernelsOf(() => conv2d(x, point, bias))).toEqual(['matmul']);
    expect(kernelsOf(() => conv2d(x, depthwise, bias, { groups: 4 }))).toEqual(['reduce']);
    const activated = compile((y) => conv2d(y, square, bias, { groups: 2 }).relu());
    expect(kernelsOf(() => activated(x))).toEqual(['map', 'matmul']);
  });

  test.each([
    ['the batch', [7, 2, 17, 18], [3, 2, 5, 5], { padding: 2 }],
    ['rows', [2, 2, 61, 40], [2, 2, 7, 7], { stride: [2, 1], dilation: [2, 1] }],
    ['one row', [1, 2, 5, 1001], [2, 2, 4, 9], { stride: [1, 3] }],
    ['a signal', [2, 2001], [3, 2, 31], { stride: 2, padding: 3 }],
  ])('cuts %s when the windows would not fit in a buffer', async (_, xShape, weightShape, options) => {
    const convolve = (on) => {
      const [x, weight] = [xShape, weightShape].map((shape) =>
        randint(-3, 4, shape, { seed: 1, device: on, dtype: 'float32' }),
      );
      return (weight.ndim === 3 ? conv1d : conv2d)(x, weight, null, options);
    };
    expect(kernelsOf(() => convolve(device)).filter((kind) => kind === 'matmul').length).toBeGreaterThan(1);
    expect(await convolve(device).array()).toEqual(await convolve(roomy).array());
  });
});

describe('dropout', () => {
  const x = ones([4000]);

  test('drops its share in one kernel, scales the rest, and has the same mask in its gradient', async () => {
    const values = await dropout(x, 0.75).data();
    expect(new Set(values)).toEqual(new Set([0, 4]));
    expect(await dropout(x, 0.75, { seed: 1 }).equal(0).mean().item()).toBeCloseTo(0.75, 1);
    expect(kernelsOf(() => dropout(x, 0.1))).toEqual(['map']);
    const summed = (y) => [dropout(y)].flatMap((dropped) => [dropped.sum(), dropped]);
    const both = compile(valueAndGrad(summed, { hasAux: true }));
    for (const [[, dropped], slope] of [both(x), both(x)]) expect(await slope.data()).toEqual(await dropped.data());
  });

  test('draws a new mask at each call of a compiled function, from the stream of manualSeed', async () => {
    const masks = (fn) => {
      manualSeed(3);
      return Promise.all([fn(x).data(), fn(x).data()]);
    };
    const [first, second] = await masks(compile((y) => dropout(y)));
    expect(first).not.toEqual(second);
    expect(await masks(dropout)).toEqual([first, second]);
  });
});

describe('crossEntropy', () => {
  const logits = zeros([2, 3]);

  test.each([3, -1])('reports the id %i, compiled too', async (id) => {
    for (const loss of [crossEntropy, compile((x, targets) => crossEntropy(x, targets))]) {
      await expect(loss(logits, ids([0, id])).item()).rejects.toMatchObject({
        name: 'CheckError',
        message: 'crossEntropy: a target is out of the range 0 to 2',
      });
      expect(await loss(logits, ids([0, -100])).item()).toBeCloseTo(Math.log(3), 6);
    }
  });

  test('takes one row, no rows, and sums that float16 cannot hold', async () => {
    expect(await crossEntropy(zeros([4]), ids(1), { reduction: 'none' }).array()).toBeCloseTo(Math.log(4), 6);
    expect(await crossEntropy(zeros([0, 4]), ids([]), { reduction: 'sum' }).item()).toBe(0);
    expect(await crossEntropy(logits, ids([1, 1]), { ignoreIndex: 1 }).item()).toBeNaN();
    const sure = tensor([60000, 0], { dtype: 'float16' }).broadcastTo([3, 2]);
    expect(await crossEntropy(sure, ids([1, 1, 1])).item()).toBe(60000);
  });
});

test.each([
  ['rope', [random(2, 3, 4), random(2)], ([x, frequencies]) => rope(x, { frequencies, offset: 2, interleaved: true })],
  ['conv1d with gaps', [random(1, 2, 9), random(2, 2, 2)], ([x, weight]) => conv1d(x, weight, null, { stride: 3 })],
  ['conv2d', [random(2, 1, 3, 4), random(2, 1, 2, 2), random(2)], (inputs) => conv2d(...inputs, { padding: 'same' })],
  ['maxPool2d', [random(1, 5, 4)], ([x]) => maxPool2d(x, 2, { stride: 1, dilation: [2, 1] })],
  ['avgPool2d', [random(1, 5, 4)], ([x]) => avgPool2d(x, 2, { ceilMode: true })],
  ['mseLoss', [random(2, 3), random(3)], (inputs) => mseLoss(...inputs)],
  [
    'crossEntropy',
    [random(3, 4), random(4)],
    ([x, weight]) => crossEntropy(x, ids([2, -100, 0]), { weight: weight.exp(), labelSmoothing: 0.2 }),
  ],
])('%s has first and second derivatives, and leaks nothing', async (_, inputs, fn) => {
  const directions = inputs.map(({ shape }) => randn(shape, { seed: 9, dtype: 'float64' }));
  const slopeOf = (f) => (at) =>
    grad(f)(at)
      .map((part, i) => part.mul(directions[i]).sum())
      .reduce((a, b) => a.add(b));
  const moved = (step) => inputs.map((input, i) => input.add(directions[i].mul(step)));
  const loss = (at) => fn(at).sin().sum();
  const { liveTensors, liveBytes } = device.stats();
  for (const f of [loss, slopeOf(loss)]) {
    scope(() => {
      const estimate = f(moved(1e-6))
        .sub(f(moved(-1e-6)))
        .div(2e-6);
      expect(slopeOf(f)(inputs).dataSync()[0]).toBeCloseTo(estimate.dataSync()[0], 5);
    });
  }
  expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
});

const [image, kernel, matrix, pair] = [zeros([1, 4, 5, 5]), zeros([2, 4, 3, 3]), zeros([2, 4]), ids([0, 1])];
const [column, flat, bytes] = [zeros([2, 1]), zeros([2]), zeros([1, 1, 1], { dtype: 'uint8' })];
test.each([
  ['ShapeError', 'with an even dim, but is [1, 4, 5, 5]', () => rope(image)],
  ['ShapeError', 'needs frequencies [2], not [2, 1]', () => rope(matrix, { frequencies: column })],
  ['ShapeError', 'offset must have one element', () => rope(matrix, { offset: pair })],
  ['ArgumentError', 'offset must be an integer, not 0.5', () => rope(matrix, { offset: 0.5 })],
  ['ArgumentError', 'base must be a positive number, not 0', () => rope(matrix, { base: 0 })],
  ['ShapeError', 'x must be [batch, channels, length] or', () => conv1d(image, kernel)],
  ['ShapeError', 'x must have 8 channels, not 4', () => conv2d(image, kernel, null, { groups: 2 })],
  ['ShapeError', 'bias must be [2], not [2, 1]', () => conv2d(image, kernel, column)],
  [
    'ShapeError',
    "covers [7, 7], more than the padded input's [5, 5]",
    () => conv2d(image, kernel, null, { dilation: 3 }),
  ],
  ['ArgumentError', "'same' needs a stride of 1", () => conv2d(image, kernel, null, { padding: 'same', stride: 2 })],
  ['ArgumentError', "padding must be 'same', 'valid' or", () => conv2d(image, kernel, null, { padding: 'SAME' })],
  ['ArgumentError', 'or a list of 2, not [1, 1, 1]', () => conv2d(image, kernel, null, { stride: [1, 1, 1] })],
  ['ArgumentError', 'conv2d: expected a tensor', () => conv2d(image, kernel, { stride: 2 })],
  ['DTypeError', 'expected floats, not uint8', () => conv1d(bytes, bytes)],
  ['ArgumentError', 'padding [2, 2] is more than half of size [3, 3]', () => maxPool2d(image, 3, { padding: 2 })],
  ['ShapeError', 'a window that covers 6 does not fit', () => avgPool2d(image, 6)],
  ['ArgumentError', "unknown option 'dilation'", () => avgPool2d(image, 2, { dilation: 2 })],
  ['ShapeError', 'target of shape [2] does not broadcast to [2, 1]', () => mseLoss(column, flat)],
  ['DTypeError', 'ids must be integers, not float32', () => crossEntropy(matrix, flat)],
  ['ShapeError', 'classes on axis 1, so targets must be ids [1, 5, 5]', () => crossEntropy(image, pair)],
  ['ArgumentError', "reduction is 'mean', 'sum' or 'none'", () => crossEntropy(matrix, pair, { reduction: 'avg' })],
  ['ArgumentError', 'p must be a number from 0 to 1, not NaN', () => dropout(matrix, NaN)],
])('%s: %s', (name, message, call) => {
  const { liveTensors } = device.stats();
  expect(call).toThrow(expect.objectContaining({ name, message: expect.stringContaining(message) }));
  expect(device.stats().liveTensors).toBe(liveTensors);
});
