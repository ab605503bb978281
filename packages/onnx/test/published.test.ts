// Real files against ONNX Runtime's answers, which scripts/make-published-answers.py records.
import { readFileSync } from 'node:fs';
import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend, type Tensor, tensor } from '@tensorloom/core';
import { sizeOf } from '@tensorloom/core/toolkit';
import { int, loadOnnx, type OnnxGraph, operator } from '@tensorloom/onnx';
import { expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { fromHub, TIMEOUT as timeout } from '../../models/test/published.suite.js';

registerBackend(wasm());
const device = await init();

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));
const answers = JSON.parse(String(fixture('answers.json')));

/** The largest difference, relative to the largest value. */
async function errorOf(output: Tensor, { shape, step, values }): Promise<number> {
  expect(output.shape).toEqual(shape);
  const found = await output.data();
  const differences = values.map((value: number, i: number) => Math.abs(found[i * step] - value));
  return Math.max(...differences) / Math.max(...values.map(Math.abs));
}

async function outputOf(graph: OnnxGraph, values): Promise<Tensor> {
  onTestFinished(() => {
    graph.dispose();
    device.trim();
  });
  const inputs = graph.inputs.map(({ name, dtype }) => [name, tensor(values[name], { dtype })]);
  return Object.values(await graph.run(Object.fromEntries(inputs)))[0];
}

for (const [name, tolerance, options] of [
  ['minilm', 1e-5, {}],
  ['minilmQuantized', 1e-5, THOROUGH],
  ['piper', 1e-3, THOROUGH],
] as const) {
  const { id, file, inputs } = answers[name];
  test(`${file} of ${id} agrees with ONNX Runtime`, { ...options, timeout }, async (context) => {
    const graph = await fromHub(loadOnnx(id, { file }), context);
    expect(await errorOf(await outputOf(graph, inputs), answers[name])).toBeLessThan(tolerance);
  });
}

// The script says why the two halves are compared apart.
test('Kokoro agrees with ONNX Runtime up to its source, and after it', { ...THOROUGH, timeout }, async (context) => {
  const { id, inputs, source } = answers.kokoro;
  let sourceError = Infinity;
  const STFT = operator({
    inputs: ['tensor', '...tensor'],
    attributes: { onesided: int(1) },
    isAsync: true,
    async run([signal]) {
      sourceError = await errorOf(signal, source);
      const values = new Float32Array(sizeOf(source.spectrum)).map((_, i) => noise(i) / 8);
      return tensor(values, { shape: source.spectrum });
    },
  });
  const waveform = await outputOf(await fromHub(loadOnnx(id, { operators: { STFT } }), context), inputs);
  // The source is a sum of sines of up to 6,000 radians, which float32 holds to 5e-4.
  expect(sourceError).toBeLessThan(1e-2);
  expect(await errorOf(waveform, answers.kokoro)).toBeLessThan(1e-3);

  const unchanged = await outputOf(await loadOnnx(id), inputs);
  expect([unchanged.shape, await unchanged.hasNonFinite().item()]).toEqual([waveform.shape, 0]);
});

/** The script's function. */
function noise(position: number): number {
  let bits = Math.imul(position + 1, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  return (Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35) >>> 8) / 2 ** 23 - 1;
}

test("PyTorch's export of a ResNet-18 agrees with ONNX Runtime", async () => {
  let position = 0;
  const weights = answers.resnet.weights.map(([count, spread]: number[]) =>
    new Float32Array(count).map(() => noise(position++) * spread),
  );
  const files = new Map([
    ['model.onnx', new Blob([fixture('resnet18.onnx')])],
    ['resnet18.data', new Blob(weights)],
  ]);
  const plane = (at: number) =>
    Array.from({ length: 224 }, (_, row) => new Float32Array(224).map((_, i) => noise((at * 224 + row) * 224 + i)));
  const pixels = [0, 3].map((first) => [first, first + 1, first + 2].map(plane));
  expect(await errorOf(await outputOf(await loadOnnx(files), { pixels }), answers.resnet)).toBeLessThan(1e-5);
});
