import { cpuKernel } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { attention, dropout, layerNorm } from '@tensorloom/core/fused';
import { describe, expect, test } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { checkpoint, compile, grad, ones, randn, scope, tensor, valueAndGradOf, variable } = tl;
const fresh = useFreshDevice();

const plain = (fn) => fn;
const MODES = [
  ['eagerly', plain],
  ['compiled', compile],
];
const closeTo = (expected) => valuesOf(expected).map((value) => expect.closeTo(value, 4));

describe.each(MODES)('checkpoint, %s,', (_, run) => {
  test.each([
    ['dropout', (x) => dropout(x.exp(), 0.5).square()],
    ['random tensors', (x) => x.mul(tl.rand(x.shape)).sin()],
    ['attention with dropout', (x) => attention(x.sin(), x.cos(), layerNorm(x), { causal: true, dropout: 0.3 })],
    ['writes in place', (x) => tl.concat([x.sin(), x.pad([[1, 0]])]).square()],
    [
      'an upload',
      (x) =>
        x
          .add(tensor([1, 2, 3, 4]))
          .exp()
          .square(),
    ],
    ['a result that is saved too', (x) => x.exp().max(1)],
    ['several results', (x) => x.sin().exp().topK(2).values.square()],
    ['a compiled function', (x) => compile((y) => y.sin().exp())(x)],
    ['another checkpoint', (x) => checkpoint((y) => y.sin().exp())(x.cos()).square()],
    ['a grad', (x) => grad(checkpoint((y) => y.sin().exp().sum()))(x.cos()).square()],
  ])('changes neither the first nor the second derivative through %s', (_, fn) => {
    const x = randn([3, 4], { seed: 1 });
    const derivatives = (wrap) => {
      const first = grad((y) => wrap(fn)(y).sin().sum());
      const second = grad((y) => first(y).square().sum());
      tl.manualSeed(7);
      return [run(first)(x), run(second)(x), tl.rand([2])];
    };
    expect(derivatives(checkpoint).map(valuesOf)).toEqual(derivatives(plain).map(closeTo));
  });

  test('differentiates by what the function closes over, though that is freed or replaced meanwhile', () => {
    const [w, gain] = [tensor([1, 2]), tensor([3, 4])].map(variable);
    const loss = () => {
      const result = scope(() => {
        const doubled = w.mul(2);
        return checkpoint(() => doubled.mul(gain).square())();
      });
      gain.write(tensor([0]));
      return result.sum();
    };
    const gradient = run(() => valueAndGradOf(new Map([['w', w]]), loss)[1].get('w'))();
    expect([gradient, gain].map(valuesOf)).toEqual([
      [72, 256],
      [0, 4],
    ]);
  });

  test('writes to a variable once, and computes again from what it held then', () => {
    const counts = variable(tensor([1, 1]));
    const block = checkpoint((x) => {
      const before = x.mul(counts);
      counts.write(counts.slice([0, 1]).add(1));
      return before.mul(counts).square();
    });
    const slope = run(grad((x) => block(x).sum()));
    expect([slope(ones([2])), slope(ones([2])), counts].map(valuesOf)).toEqual([
      [8, 2],
      [72, 2],
      [3, 1],
    ]);
  });

  const [DEPTH, ROWS, WIDTH, HIDDEN] = [12, 128, 8, 64];
  const HIDDEN_BYTES = ROWS * HIDDEN * 4;

  /** How far a step of gradient descent on a deep network raises the peak. The weights learn in the same plan. */
  function peakOfStep(wrap) {
    const weights = new Map();
    const layers = Array.from({ length: DEPTH }, (_, seed) => {
      const up = variable(randn([WIDTH, HIDDEN], { seed }).mul(0.1));
      const down = variable(randn([HIDDEN, WIDTH], { seed }).mul(0.1));
      weights.set(`up${seed}`, up).set(`down${seed}`, down);
      return wrap((x) => scope(() => x.add(dropout(x.matmul(up).gelu(), 0.1).matmul(down))));
    });
    const step = run((x) => {
      const loss = () => layers.reduce((h, layer) => layer(h), x).sum();
      for (const [name, gradient] of valueAndGradOf(weights, loss)[1]) {
        scope(() => weights.get(name).assign(weights.get(name).sub(gradient.mul(1e-4))));
      }
    });
    const x = randn([ROWS, WIDTH]);
    const before = fresh.live();
    scope(() => step(x));
    return fresh.device.stats().peakBytes - before.bytes;
  }

  test.each([
    ['products', (x, w) => x.matmul(w).tanh()],
    ['element-wise ops', (x, w) => x.mul(w).tanh()],
  ])('does not pile up the parts of the gradient of a weight that %s share', (_, layer) => {
    const [blocks, layers] = [8, 8];
    const repeated = (count, fn) => (x, w) => Array.from({ length: count }).reduce((h) => fn(h, w), x);
    const network = repeated(blocks, checkpoint(repeated(layers, layer)));
    run(grad(([x, w]) => network(x, w).sum()))([randn([24, 24]), randn([24, 24])]);
    expect(fresh.device.stats().peakBytes / (24 * 24 * 4)).toBeLessThan(blocks + 3 * layers + 4);
  });

  test('holds the activations of one block at a time', () => {
    // The lower peak first, as a device remembers only its highest.
    expect(peakOfStep(checkpoint)).toBeLessThan(8 * HIDDEN_BYTES);
    expect(peakOfStep(plain)).toBeGreaterThan(2 * DEPTH * HIDDEN_BYTES);
  });
});

describe('checkpoint', () => {
  /** Gives x and 2x, and fails at the given launch. */
  const twoOutputs = (failAt = Infinity) => {
    const kernel = tl.defineKernel({
      name: 'twoOutputs',
      outputs: ([x]) => [x, x],
      gradient: ({ cotangents: [a, b] }) => [a.add(b.mul(2))],
      implementations: [
        cpuKernel(([x], [same, doubled]) => {
          if (++counter.launches === failAt) throw new Error('no luck');
          same.set(x);
          doubled.set(x.map((value) => 2 * value));
        }),
      ],
    });
    const counter = { launches: 0, call: (x) => kernel([x]) };
    return counter;
  };

  test('calls the function once, and repeats only kernels whose results are gone and needed', () => {
    const [needed, unused] = [twoOutputs(), twoOutputs()];
    let calls = 0;
    const block = checkpoint((x) => {
      calls++;
      const [same, doubled] = needed.call(x);
      return { same, squared: doubled.square() };
    });
    const loss = (x) => {
      checkpoint((y) => unused.call(y)[0].square())(x);
      const { same, squared } = block(x);
      return [squared.sum(), same];
    };
    const [[, same], gradient] = tl.valueAndGrad(loss, { hasAux: true })(tensor([1, 2]));
    expect([calls, needed.launches, unused.launches]).toEqual([1, 2, 1]);
    expect([same, gradient].map(valuesOf)).toEqual([
      [1, 2],
      [8, 16],
    ]);
    expect(fresh.live()).toEqual({ tensors: 4, bytes: 28 });
  });

  test('does not repeat a check', () => {
    const block = checkpoint((x) => {
      tl.check(x.less(0), 'negative');
      return x.exp().square();
    });
    expect(compile(grad(block)).explain(tensor(0)).match(/ < /g)).toHaveLength(1);
    expect(valuesOf(grad(block)(tensor(-1)))).toEqual([expect.closeTo(2 * Math.exp(-2))]);
    expect(() => grad(block)(tensor(0)).dataSync()).toThrow(new tl.CheckError('negative'));
  });

  test.each([1, 2])('leaks nothing when launch %i of a kernel fails', (failAt) => {
    const { call } = twoOutputs(failAt);
    const loss = checkpoint((x) =>
      call(x.exp().add(tensor([1, 2])))[1]
        .square()
        .sum(),
    );
    expect(() => scope(() => grad(loss)(ones([2])))).toThrow('no luck');
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('outside grad, gives fresh handles and frees its temporaries', () => {
    const x = tensor([1, 2]);
    const [same, sum] = checkpoint((y) => [y, y.square().sum()])(x);
    same.dispose();
    expect([x, sum].map(valuesOf)).toEqual([[1, 2], [5]]);
    expect(fresh.live()).toEqual({ tensors: 2, bytes: 12 });
    expect(() => checkpoint(3)).toThrow(tl.ArgumentError);
    expect(() => checkpoint(async () => x)()).toThrow(tl.TraceError);
  });
});
