import { compile, grad, ones, randn, scope, tensor, zeros } from '@tensorloom/core';
import { dequantize, Embedding, Linear, linear, quantize, quantizedMatmul } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

const failing = (name, text) => expect.objectContaining({ name, message: expect.stringContaining(text) });

/** What quantised weights must do on every device. */
export function describeQuantization(device) {
  const weight = randn([12, 64], { seed: 1, device });
  const x = randn([2, 3, 64], { seed: 2, device });

  describe(`quantisation on ${device.name}`, () => {
    test.each([4, 8])('%i bits are off by half a step at most', async (bits) => {
      const groups = weight.reshape([12, 4, 16]);
      const halfStep = groups
        .max(2)
        .sub(groups.min(2))
        .div(2 * (2 ** bits - 1));
      const error = dequantize(quantize(weight, { bits, groupSize: 16 })).sub(weight);
      const worst = await error.abs().reshape([12, 4, 16]).max(2).div(halfStep).max().item();
      expect(worst).toBeGreaterThan(0.9);
      expect(worst).toBeLessThan(1.001);
    });

    test('even groups and tiny ranges come back', async () => {
      for (const value of [0, -3.5]) {
        expect(new Set(await dequantize(quantize(ones([2, 32], { device }).mul(value))).data())).toEqual(
          new Set([value]),
        );
      }
      const error = dequantize(quantize(weight.mul(1e-20), { bits: 8 }))
        .mul(1e20)
        .sub(weight);
      expect(await error.abs().max().item()).toBeLessThan(0.02);
    });

    test('a transposed weight packs as its copy does', async () => {
      const stored = tensor(await weight.transpose().data(), { shape: [64, 12], device });
      expect(await quantize(stored.transpose()).codes.data()).toEqual(await quantize(weight).codes.data());
    });

    test('the product and its gradient are those of the unpacked weight', async () => {
      const packed = quantize(weight);
      const plain = dequantize(packed);
      expect(quantizedMatmul(x, packed).shape).toEqual([2, 3, 12]);
      await expectClose(quantizedMatmul(x, packed), await linear(x, plain).data());
      // Wasm rounds a single row to 16 bits, which hold this one exactly. Its own tests bound the error for others.
      const row = x.slice(0, 0).mul(4096).round().div(4096);
      await expectClose(quantizedMatmul(row, packed), await linear(row, plain).data());
      const slopes = (product) => grad((input) => product(input).tanh().sum())(x);
      await expectClose(
        slopes((input) => quantizedMatmul(input, packed)),
        await slopes((input) => linear(input, plain)).data(),
      );
    });

    test('it takes nbytes, survives a scope, and frees all', () => {
      const before = device.stats();
      const packed = scope(() => quantize(weight));
      expect(packed.nbytes).toBe((12 * 64) / 2 + 2 * 24 * 4);
      expect(device.stats().liveBytes - before.liveBytes).toBe(packed.nbytes);
      packed.dispose();
      expect(device.stats().liveTensors).toBe(before.liveTensors);
    });

    test('one trace serves every weight, and takes the rest as its epilogue', async () => {
      let traces = 0;
      const step = compile((input, packed) => {
        traces++;
        return quantizedMatmul(input, packed).silu().add(1);
      });
      step(x, quantize(weight.neg()));
      const packed = quantize(weight);
      await expectClose(step(x, packed), await quantizedMatmul(x, packed).silu().add(1).data());
      expect(traces).toBe(1);
      expect(step.explain(x, packed)).toContain('1 step on');
    });

    test('a quantised Linear frees its weight, and saves and loads its codes', async () => {
      const before = device.stats().liveBytes;
      const layer = new Linear(64, 12, { device });
      const expected = await scope(() => [quantizedMatmul(x, quantize(layer.weight), layer.bias).data()])[0];
      layer.quantize();
      expect(device.stats().liveBytes - before).toBe(576 + 12 * 4);
      expect([...layer.stateDict().keys()]).toEqual(['weight.codes', 'weight.ranges', 'bias']);
      const other = new Linear(64, 12, { device, initialize: false }).quantize();
      other.loadStateDict(layer.stateDict());
      await expectClose(other.forward(x), expected);
      expect(() => layer.quantize()).toThrow(failing('ArgumentError', 'already'));
    });

    describe('a quantised Embedding', () => {
      const idsOf = (values) => tensor(values, { dtype: 'int32', device });
      const ids = idsOf([
        [11, 0, 3],
        [3, 5, 1],
      ]);

      test.each([
        [8, 32, 'float32'],
        [4, 8, 'float16'],
      ])('of %i bits in groups of %i of %s acts as its unpacked table', async (bits, groupSize, dtype) => {
        const layer = new Embedding(12, 64, { device, dtype, paddingIdx: 5 }).quantize({ bits, groupSize });
        const table = dequantize(layer.packed);
        for (const some of [ids, ids.transpose(), idsOf(7), idsOf([])]) {
          const rows = layer.forward(some);
          expect([rows.dtype, rows.shape]).toEqual([dtype, [...some.shape, 64]]);
          expect(await rows.data()).toEqual(await table.take(some).data());
        }
        expect(new Set(await layer.forward(idsOf(5)).data())).toEqual(new Set([0]));
        expect(await layer.asLinear(x).data()).toEqual(await quantizedMatmul(x, layer.packed).data());
        for (const id of [12, -1]) {
          await expect(layer.forward(idsOf([id])).data()).rejects.toThrow(failing('CheckError', 'range 0 to 11'));
        }
      });

      test('frees its floats, is not trained, and saves and loads its codes', async () => {
        const before = device.stats().liveBytes;
        const layer = new Embedding(12, 64, { device }).quantize({ bits: 8 });
        expect(device.stats().liveBytes - before).toBe(12 * 64 + 2 * 24 * 4);
        expect([...layer.stateDict().keys()]).toEqual(['weight.codes', 'weight.ranges']);
        expect(layer.trainableParameters().size).toBe(0);
        const other = new Embedding(12, 64, { device, initialize: false }).quantize({ bits: 8 });
        other.loadStateDict(layer.stateDict());
        expect(await other.forward(ids).data()).toEqual(await layer.forward(ids).data());
        expect(() => layer.quantize()).toThrow(failing('ArgumentError', 'Embedding.quantize: the layer is quantised'));
      });

      test('is followed by a function that was compiled before', async () => {
        const layer = new Embedding(12, 64, { device });
        const tied = (some) => layer.asLinear(layer.forward(some).div(8));
        const step = compile(tied);
        await expectClose(step(ids), await linear(layer.weight.take(ids).div(8), layer.weight).data());
        layer.quantize();
        const table = dequantize(layer.packed);
        await expectClose(step(ids), await linear(table.take(ids).div(8), table).data());
      });
    });

    test('bad input is named', async () => {
      const packed = quantize(weight);
      expect(() => quantize(weight, { bits: 3 })).toThrow(failing('ArgumentError', 'bits must be 4 or 8'));
      expect(() => quantize(weight, { groupSize: 4 })).toThrow(failing('ArgumentError', 'groupSize'));
      expect(() => quantize(weight, { groupSize: 48 })).toThrow(failing('ShapeError', '[12, 64]'));
      expect(() => quantize(weight, x)).toThrow(failing('ArgumentError', 'expected options, not an object (Tensor)'));
      expect(() => quantize(x)).toThrow(failing('ShapeError', '[2, 3, 64]'));
      expect(() => quantize(weight.cast('int32'))).toThrow(failing('DTypeError', 'int32'));
      expect(() => quantizedMatmul(x, weight)).toThrow(failing('ArgumentError', 'packed weight'));
      expect(() => quantizedMatmul(weight.transpose(), packed)).toThrow(failing('ShapeError', '[64, 12]'));
      expect(() => quantizedMatmul(x, packed, zeros([5], { device }))).toThrow(failing('ShapeError', '[5]'));
      expect(() => dequantize({ ...packed, bits: 8 })).toThrow(failing('ShapeError', '8 bits'));
      const throughCodes = grad((tracked) => quantizedMatmul(x, quantize(tracked)).sum());
      expect(() => throughCodes(weight)).toThrow(failing('TraceError', 'quantize has no gradient'));
      await expect(quantize(weight.log()).codes.data()).rejects.toThrow(failing('CheckError', 'NaN'));
    });
  });
}
