import { wasm } from '@tensorloom/backend-wasm';
import { compile, grad, init, manualSeed, randn, registerBackend, relu, scope, tensor } from '@tensorloom/core';
import {
  accumulateGradients,
  applyLora,
  dequantize,
  Embedding,
  Linear,
  linear,
  Module,
  mergeLora,
  mseLoss,
  quantize,
  quantizedMatmul,
  Sequential,
  SGD,
} from '@tensorloom/nn';
import { beforeEach, describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(wasm());
const device = await init();
beforeEach(() => manualSeed(0));

const network = (options = {}) => new Sequential(new Linear(32, 64, options), relu, new Linear(64, 8, options));
const perturb = (module) => {
  for (const factor of module.trainableParameters().values()) scope(() => factor.assign(randn(factor.shape).mul(0.1)));
};

describe('LoRA', () => {
  test('changes no result at first, and leaves only float32 factors to train', async () => {
    const [net, x] = [network({ dtype: 'float16' }), randn([2, 3, 32], { dtype: 'float16' })];
    const before = await net.forward(x).data();
    const after = applyLora(net, { rank: 4, targets: ['2'] }).forward(x);
    expect([after.dtype, await after.data()]).toEqual(['float16', before]);
    expect([...net.trainableParameters()].map(([name, { shape, dtype }]) => [name, shape, dtype])).toEqual([
      ['2.lora_A.weight', [4, 64], 'float32'],
      ['2.lora_B.weight', [8, 4], 'float32'],
    ]);
  });

  test.each(['float', 'packed'])(
    'a compiled function follows it onto a %s layer, and through its merge',
    async (kind) => {
      const x = randn([5, 32]);
      const live = device.stats().liveTensors;
      const layer = new Linear(32, 8);
      if (kind === 'packed') layer.quantize();
      const forward = compile((rows) => layer.forward(rows));
      const read = () => scope(() => [forward(x).data()])[0];
      await read();
      perturb(applyLora(layer, { rank: 2, alpha: 6 }));
      const { a, b } = layer.appliedLora;
      const [expected] = scope(() => {
        const base = layer.packed ? dequantize(layer.packed) : layer.weight;
        return [linear(x, base.add(b.matmul(a).mul(3)), layer.bias).data()];
      });
      for (const change of [() => {}, mergeLora]) {
        change(layer);
        const actual = forward(x);
        await expectClose(actual, await expected);
        actual.dispose();
      }
      expect([[...layer.stateDict().keys()], layer.trainableParameters().size]).toEqual([['weight', 'bias'], 0]);
      for (const part of [forward, layer]) part.dispose();
      expect(device.stats().liveTensors).toBe(live);
    },
  );

  test('merging leaves alone a table that the head shared', async () => {
    class Tied extends Module {
      table = new Embedding(8, 32);
      head = Object.assign(new Linear(32, 8, { bias: false }), { weight: this.table.weight });
      forward(ids) {
        return this.head.forward(this.table.forward(ids));
      }
    }
    const [net, ids] = [applyLora(new Tied()), tensor([1, 5], { dtype: 'int32' })];
    perturb(net);
    const expected = await net.forward(ids).data();
    await expectClose(mergeLora(net).forward(ids), expected);
  });

  test('dropout acts in training mode alone', async () => {
    const [net, x] = [applyLora(network(), { dropout: 0.5 }), randn([4, 32])];
    perturb(net);
    const read = async () => String(await net.forward(x).data());
    const differs = async () => new Set([await read(), await read()]).size > 1;
    expect(await differs()).toBe(true);
    net.eval();
    expect(await differs()).toBe(false);
  });

  test('the backward pass reads a packed weight as it is', () => {
    const packed = quantize(randn([512, 256]));
    const plan = compile(grad((x) => quantizedMatmul(x, packed).tanh().sum())).explain(randn([4, 256]));
    expect(plan).toContain('quantizedMatmulGradient');
    expect(Number(/(\d+) bytes live/.exec(plan)[1])).toBeLessThan(512 * 256);
  });

  test('a mistake is named, and changes nothing', () => {
    const net = network();
    expect(() => applyLora(net, { targets: ['0', 'q_proj'] })).toThrow(
      /q_proj. names no linear layer. There are: 0, 2/,
    );
    expect(() => applyLora(net, { targets: ['lm_head'] })).toThrow(/tied to the embedding/);
    expect(() => applyLora(net, { rank: 0 })).toThrow(/rank must be/);
    expect(() => applyLora(net, { r: 4 })).toThrow(/unknown option 'r'/);
    expect(() => mergeLora(net)).toThrow(/no layer of the module has LoRA/);
    expect(net.trainableParameters().size).toBe(4);
    expect(() => applyLora(applyLora(net))).toThrow(/0 has LoRA already/);
  });
});

describe('accumulateGradients', () => {
  test('unequal batches give the result of the whole, compiled too, and leak nothing', async () => {
    const [net, x, y] = [network(), randn([6, 32]), randn([6, 8])];
    const ofRows = (rows) => net.valueAndGrad(() => mseLoss(net.forward(x.slice(rows)), y.slice(rows)));
    const [loss, gradients] = ofRows([0, 6]);
    const inParts = () =>
      accumulateGradients(
        [
          [0, 1],
          [1, 1],
          [1, 6],
        ],
        ofRows,
        { weights: [1, 0, 5] },
      );
    for (const run of [inParts, compile(inParts)]) {
      const [mean, sums] = run();
      await expectClose(mean, await loss.data());
      for (const [name, gradient] of gradients) await expectClose(sums.get(name), await gradient.data());
    }
    const live = device.stats().liveTensors;
    inParts();
    expect(device.stats().liveTensors - live).toBe(1 + gradients.size);
  });

  test('one batch that is not finite skips the step', async () => {
    const net = network();
    const optimizer = new SGD(net);
    const batches = [randn([2, 32]).div(0), randn([2, 32])];
    optimizer.step(accumulateGradients(batches, (x) => net.valueAndGrad(() => net.forward(x).mean()))[1]);
    expect(await optimizer.skippedSteps.item()).toBe(1);
    expect(() => accumulateGradients(batches, (x) => x)).toThrow(/must return \[loss, gradients\]/);
    expect(() => accumulateGradients(batches, () => [], { weights: [1] })).toThrow(/weights must be/);
  });
});
