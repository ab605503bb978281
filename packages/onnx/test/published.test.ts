// Real files against ONNX Runtime's answers, which scripts/make-published-answers.py records.
import { readFileSync } from 'node:fs';
import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend, tensor } from '@tensorloom/core';
import { loadOnnx, type OnnxGraph } from '@tensorloom/onnx';
import { expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { fromHub, TIMEOUT as timeout } from '../../models/test/published.suite.js';

registerBackend(wasm());
const device = await init();

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));
const answers = JSON.parse(String(fixture('answers.json')));

/** The largest difference, relative to the largest value. */
async function errorOf(graph: OnnxGraph, answer, more = {}): Promise<number> {
  onTestFinished(() => {
    graph.dispose();
    device.trim();
  });
  const listed = graph.inputs.filter(({ name }) => name in answer.inputs);
  const inputs = Object.fromEntries(listed.map(({ name, dtype }) => [name, tensor(answer.inputs[name], { dtype })]));
  const [output] = Object.values(await graph.run({ ...inputs, ...more }));
  expect(output.shape).toEqual(answer.shape);
  const found = await output.data();
  const differences = answer.values.map((value: number, i: number) => Math.abs(found[i * answer.step] - value));
  const error = Math.max(...differences) / Math.max(...answer.values.map(Math.abs));
  console.log('ERROR', answer.file, error);
  return error;
}

for (const [name, tolerance, options] of [
  ['minilm', 1e-5, {}],
  ['minilmQuantized', 1e-5, THOROUGH],
  ['piper', 1e-3, THOROUGH],
  ['kokoro', 1e-3, THOROUGH],
] as const) {
  const { id, file } = answers[name];
  test(`${file} of ${id} agrees with ONNX Runtime`, { ...options, timeout }, async (context) => {
    const graph = await fromHub(loadOnnx(id, { file }), context);
    expect(await errorOf(graph, answers[name])).toBeLessThan(tolerance);
  });
}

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
  const values = new Float32Array(2 * 3 * 224 * 224).map((_, i) => noise(i));
  const pixels = tensor(values, { shape: [2, 3, 224, 224] });
  expect(await errorOf(await loadOnnx(files), answers.resnet, { pixels })).toBeLessThan(1e-5);
});
