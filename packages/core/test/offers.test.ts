import { cpu } from '@tensorloom/backend-cpu';
import { compile, getDevice, randn, registerBackend, unregisterBackend } from '@tensorloom/core';
import { API_VERSION } from '@tensorloom/core/backend';
import { attention, quantize, quantizedMatmul, rmsNorm } from '@tensorloom/core/fused';
import { afterEach, expect, test } from 'vitest';
import { useFreshDevice, valuesOf } from './device.js';

useFreshDevice();
afterEach(() => unregisterBackend('spy'));

/** The reference under other offers, with the kernels that it was asked about and those that it was given. */
async function spy({ apiVersion = 2, offers = undefined, takes = (_) => true }) {
  const [asked, prepared] = [[], []];
  const start = async () => {
    const backend = await cpu().start();
    const prepare = backend.prepare.bind(backend);
    return Object.assign(backend, {
      offers,
      supports: (kernel) => asked.push(kernel) && takes(kernel),
      prepare: (kernel) => prepared.push(kernel) && prepare(kernel),
    });
  };
  registerBackend({ kind: 'spy', name: 'spy', apiVersion, start });
  return { device: await getDevice('spy'), asked, prepared };
}

function layer(x, weight, bias) {
  const sum = x.matmul(weight).add(bias).relu().add(x);
  const doubled = sum.mul(2).erf();
  return [doubled, rmsNorm(doubled.add(x)).softmax(), quantizedMatmul(sum, quantize(weight, { groupSize: 8 }), bias)];
}

function expectLayerIsRight(device) {
  const inputsOn = (where) => [[4, 8], [8, 8], [8]].map((shape, seed) => randn(shape, { seed, device: where }));
  const expected = layer(...inputsOn(undefined)).flatMap(valuesOf);
  for (const run of [layer, compile(layer)]) {
    expect(run(...inputsOn(device)).flatMap(valuesOf)).toEqual(expected.map((value) => expect.closeTo(value, 4)));
  }
}

const hasEpilogue = ({ kind, epilogue }) => kind === 'matmul' && epilogue.length > 1;

test('a backend of the first version gets plain primitives, whatever it says that it supports', async () => {
  const { device, asked, prepared } = await spy({ apiVersion: API_VERSION });
  expectLayerIsRight(device);
  expect(API_VERSION).toBe(1);
  expect(asked).toEqual([]);
  expect(new Set(prepared.map(({ kind }) => kind))).toEqual(new Set(['map', 'reduce', 'matmul']));
  expect(prepared.filter((kernel) => kernel.outputs.length > 1 || hasEpilogue(kernel))).toEqual([]);
});

test.each([true, false])('a product has an epilogue just if the backend takes it: %s', async (isTaken) => {
  const offers = { matmul: ['epilogue'], quantizedMatmul: [] };
  const { device, prepared } = await spy({ offers, takes: (kernel) => isTaken || !hasEpilogue(kernel) });
  expectLayerIsRight(device);
  expect(prepared.some(hasEpilogue)).toBe(isTaken);
  const quantized = prepared.filter(({ kind }) => kind === 'quantizedMatmul');
  expect(new Set(quantized.map(({ epilogue }) => epilogue.length))).toEqual(new Set([1]));
});

test.each([
  [{ causal: true }, ['topLeft', 'bottomRight']],
  [{ causal: true, window: 2 }, ['topLeft', 'bottomRight', 'window']],
  [{ softcap: 5 }, ['softcap']],
  [{ dropout: 0.5 }, ['rowSeed', 'keySeed', 'leastKept', 'gain']],
])('a backend is asked about attention with %o only once it names %o', async (options, features) => {
  const attentionOffered = async (named) => {
    const { device, asked } = await spy({ offers: { attention: named }, takes: () => false });
    const x = randn([3, 4], { device });
    attention(x, x, x, options);
    await unregisterBackend('spy');
    return asked.map(({ kind }) => kind);
  };
  expect(await attentionOffered(features.length > 2 ? features.slice(0, -1) : [])).toEqual([]);
  expect(await attentionOffered(features)).toEqual(['attention']);
  await spy({});
});
