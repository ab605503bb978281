import { wasm } from '@tensorloom/backend-wasm';
import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { compile, getDevice, registerBackend, tensor, valueAndGrad } from '@tensorloom/core';
import { crossEntropy, linear } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { keepSubgroupMatrices, THOROUGH } from '../../../test/thorough.js';
import { describeMixedPrecision, Gpt, MIXED, owned } from './mixed-precision.suite.js';

keepSubgroupMatrices();
registerBackend(webgpu());
registerBackend(wasm({ threads: 1 }));
const [device, reference] = [await getDevice('webgpu'), await getDevice('wasm')];
describe('mixed precision', THOROUGH, () => describeMixedPrecision(device));

const hasMatrices = gpuDeviceOf(device).features.has('chromium-experimental-subgroup-matrix');

/** The first word of the variant of each tiled product in the plan of `fn`. No shader is compiled for it. */
function productsOf(fn, ...inputs) {
  const sources = owned(compile(fn))
    .source(...inputs)
    .split(/^\/\/ Steps? /m);
  return sources.flatMap((source) => {
    const variant = /^\/\/ matmul \((\w+)/m.exec(source)?.[1];
    return variant
      ? source
          .split(':')[0]
          .split(',')
          .map(() => variant)
      : [];
  });
}

describe.runIf(hasMatrices)('on subgroup matrices', () => {
  test("are all of a mixed step's products, and none of a plain one's", () => {
    const [model, ids] = [
      owned(new Gpt({ device, initialize: false }, 67, 32)),
      tensor(new Int32Array(512), { shape: [8, 64], device }),
    ];
    const variantsUnder = (options) =>
      productsOf(() => model.valueAndGrad(() => crossEntropy(model.forward(ids), ids.reshape([-1])), options));
    // Four layers and the head, each with two gradients.
    expect(variantsUnder(MIXED)).toEqual(Array(15).fill('matrix'));
    expect(variantsUnder({})).toEqual(Array(15).fill('tile'));
  });

  /** A head's logits, and the gradients of its states and its table. */
  const head = (options) => (states, table, cotangent) => {
    const loss = ([x, weight]) => {
      const logits = linear(x, weight);
      return [logits.mul(cotangent).sum(), logits];
    };
    const [[, logits], gradients] = valueAndGrad(loss, { hasAux: true, ...options })([states, table]);
    return [logits, ...gradients];
  };
  const shapesOf = (rows, width, vocabulary) => [
    [rows, width],
    [vocabulary, width],
    [rows, vocabulary],
  ];

  test('is a vocabulary of 50,257, as columns, as the summed loop and as rows', () => {
    const inputs = shapesOf(256, 64, 50257).map((shape) =>
      tensor(new Float32Array(shape[0] * shape[1]), { shape, device }),
    );
    expect(productsOf(head(MIXED), ...inputs)).toEqual(['matrix', 'matrix', 'matrix']);
  });

  const expectRightHead = (vocabulary) => async () => {
    const results = (place, options) => {
      const inputs = shapesOf(129, 8, vocabulary).map((shape, seed) =>
        // Small whole numbers over 64 are exact in float16.
        tensor(
          Float32Array.from({ length: shape[0] * shape[1] }, (_, i) => (((i * i + seed) % 101) - 50) / 64),
          { shape, device: place },
        ),
      );
      return Promise.all(owned(compile(head(options)))(...inputs).map((result) => result.data()));
    };
    const [found, expected] = [await results(device, MIXED), await results(reference, {})];
    for (const [index, values] of expected.entries()) {
      const errors = values.map((value, i) => Math.abs(found[index][i] - value) / (1 + Math.abs(value)));
      expect(errors.reduce((a, b) => Math.max(a, b))).toBeLessThan(1e-3);
    }
  };
  test('a head of 67 tokens is right in all three products', expectRightHead(67));
  test('a head of 50,257 tokens is right in all three products', THOROUGH, expectRightHead(50257));
});
