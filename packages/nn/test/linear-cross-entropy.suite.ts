import { compile, manualSeed, randint, randn, scope, tensor, valueAndGrad, where } from '@tensorloom/core';
import { crossEntropy, dequantize, linear, linearCrossEntropy, quantize } from '@tensorloom/nn';
import { expect, test } from 'vitest';

async function expectClose(actual, expected) {
  expect(actual.shape).toEqual(expected.shape);
  expect(await actual.sub(expected).abs().max().item()).toBeLessThan(2e-5);
}

export function describeLinearCrossEntropy(device) {
  function problem(rows, classes) {
    manualSeed(1);
    const ids = randint(0, classes, [2, rows / 2], { device });
    const targets = where(ids.bitwiseAnd(3).equal(0), -100, ids);
    const [x, weight, bias] = [[2, rows / 2, 32], [classes, 32], [classes]].map((shape) =>
      randn(shape, { device }).mul(0.3),
    );
    return { x, weight, bias, targets };
  }

  test.each(['float', 'packed'])(`a %s head gives crossEntropy's loss and gradients`, async (kind) => {
    const { x, weight, bias, targets } = problem(22, 37);
    const packed = kind === 'packed' ? quantize(weight) : undefined;
    const plain = valueAndGrad(([x, weight, bias]) =>
      crossEntropy(linear(x, packed ? dequantize(packed) : weight, bias).reshape([22, 37]), targets.reshape([22])),
    );
    const chunked = valueAndGrad(([x, weight, bias]) =>
      linearCrossEntropy(x, packed ?? weight, targets, { bias, chunkSize: 8 }),
    );
    const expected = plain([x, weight, bias]).flat();
    for (const run of [chunked, compile(chunked)]) {
      for (const [index, actual] of run([x, weight, bias]).flat().entries()) await expectClose(actual, expected[index]);
    }
  });

  test.each(['none', 'sum', 'mean'])('reduction %s, with a head that is a function', async (reduction) => {
    const { x, weight, targets } = problem(22, 37);
    const head = (rows) => linear(rows, weight).tanh();
    const options = { reduction, labelSmoothing: 0.1, ignoreIndex: 5 };
    const ids = targets.maximum(5);
    const expected = crossEntropy(head(x).reshape([22, 37]), ids.reshape([22]), options);
    for (const chunkSize of [undefined, 5]) {
      const actual = linearCrossEntropy(x, head, ids, { ...options, chunkSize });
      await expectClose(actual, reduction === 'none' ? expected.reshape([2, 11]) : expected);
    }
  });

  test.each([false, true])('the logits are never all in memory (compiled: %s)', async (isCompiled) => {
    const [rows, classes] = [2048, 1024];
    const { x, weight, targets } = problem(rows, classes);
    const step = valueAndGrad(([x, weight]) => linearCrossEntropy(x, weight, targets, { chunkSize: 64 }));
    const run = isCompiled ? compile(step) : step;
    device.trim();
    const held = () => device.stats().liveBytes + device.stats().pooledBytes;
    const before = held();
    await scope(() => run([x, weight])[0]).item();
    expect(held() - before).toBeLessThan((rows * classes * 4) / 2);
  });

  test('bad input is named', async () => {
    const { x, weight, bias, targets } = problem(22, 37);
    expect(() => linearCrossEntropy(x, weight, targets.reshape([22]))).toThrow(/targets \[\.\.\.\], but got/);
    expect(() => linearCrossEntropy(x, weight, targets, { chunkSize: 0 })).toThrow(/chunkSize must be/);
    expect(() => linearCrossEntropy(x, (rows) => rows, targets, { bias })).toThrow(/must add its bias itself/);
    const stray = tensor([1, 37], { dtype: 'int32', device });
    await expect(linearCrossEntropy(x.slice(0, [0, 2]), weight, stray, { chunkSize: 1 }).item()).rejects.toThrow(
      /out of the range/,
    );
  });
}
