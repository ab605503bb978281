// Small graphs with ONNX Runtime's answers, which scripts/make-operator-answers.py records.
import { readFileSync } from 'node:fs';
import { type Device, type Tensor, tensor } from '@tensorloom/core';
import { loadOnnx, type OnnxGraph, type OnnxTensors } from '@tensorloom/onnx';
import { expect, test } from 'vitest';

type Listed = Record<string, { shape: number[]; values: (number | string)[] }>;

export interface Case {
  ops: string[];
  model: string;
  inputs: Listed;
  outputs: Listed;
  gradient?: boolean;
}

const recorded: Case[] = JSON.parse(readFileSync(new URL('fixtures/operators.json', import.meta.url), 'utf8'));

export const CASES = recorded.map((each, index) => ({ ...each, name: `${each.ops.at(-1)}, case ${index}` }));

export async function withCase(
  each: Case,
  device: Device,
  use: (graph: OnnxGraph, inputs: OnnxTensors) => Promise<void>,
) {
  const graph = await loadOnnx(Buffer.from(each.model, 'base64'), { device });
  const inputs = graph.inputs.map(({ name, dtype }): [string, Tensor] => {
    const { shape, values } = each.inputs[name];
    return [name, tensor(values.map(Number), { shape, dtype, device })];
  });
  try {
    await use(graph, Object.fromEntries(inputs));
  } finally {
    for (const [, input] of inputs) input.dispose();
    graph.dispose();
  }
}

/** Integers must be equal. The answers have six digits, and sums of float32 differ by their order. */
export const TOLERANCES: Record<string, number> = { float32: 2e-5, float16: 2e-3 };

export function testOperators(device: Device, cases = CASES, tolerances = TOLERANCES): void {
  test.for(cases)('$name', async (each) => {
    const before = device.stats().liveTensors;
    await withCase(each, device, async (graph, inputs) => {
      const outputs = await graph.run(inputs);
      expect(Object.keys(outputs)).toEqual(Object.keys(each.outputs));
      for (const [name, output] of Object.entries(outputs)) {
        const answers = each.outputs[name].values.map(Number);
        const slack = (tolerances[output.dtype] ?? 0) * Math.max(1, ...answers.filter(Number.isFinite).map(Math.abs));
        const found = Array.from(await output.data(), (value, i) =>
          Math.abs(value - answers[i]) <= slack ? answers[i] : value,
        );
        expect({ name, shape: output.shape, found }).toEqual({ name, shape: each.outputs[name].shape, found: answers });
        output.dispose();
      }
    });
    expect(device.stats().liveTensors).toBe(before);
  });
}
