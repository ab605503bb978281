import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend, type Tensor, tensor } from '@tensorloom/core';
import { type LoadOnnxOptions, loadOnnx, type OnnxGraph } from '@tensorloom/onnx';
import { onTestFinished } from 'vitest';
import { type ModelSpec, model } from './graphs.js';

registerBackend(cpu());
export const device = await init();

/** A graph that lasts as long as the test. */
export async function load(spec: ModelSpec, options?: LoadOnnxOptions): Promise<OnnxGraph> {
  const graph = await loadOnnx(model(spec), options);
  onTestFinished(() => graph.dispose());
  return graph;
}

/** Runs a graph from nested arrays to nested arrays, and leaves no tensor behind. */
export async function run(graph: OnnxGraph, values: Record<string, Parameters<typeof tensor>[0]> = {}, on = device) {
  const inputs = graph.inputs.map(({ name, dtype }) => [name, tensor(values[name], { dtype, device: on })] as const);
  const made: Tensor[] = inputs.map(([, input]) => input);
  try {
    const outputs = Object.entries(await graph.run(Object.fromEntries(inputs)));
    made.push(...outputs.map(([, output]) => output));
    return Object.fromEntries(await Promise.all(outputs.map(async ([name, output]) => [name, await output.array()])));
  } finally {
    for (const each of made) each.dispose();
  }
}

/** What is on the device, as a leak would change it. */
export function liveOn(on = device) {
  const { liveTensors, liveBytes } = on.stats();
  return { liveTensors, liveBytes };
}
