import { type Device, defaultDevice } from '@tensorloom/core';
import { privateDevice } from '@tensorloom/core/toolkit';
import { readBytes, type Source } from '@tensorloom/io';
import type { OperatorTable } from './definition/operator.js';
import { dtypeOf } from './file/element-types.js';
import { damagedFile, parseModel } from './file/parse.js';
import type { Port } from './file/ports.js';
import { OnnxGraph, type OnnxPort } from './onnx-graph.js';
import { OPERATORS } from './operators/index.js';
import type { Value } from './program/graph.js';
import { link } from './program/link.js';
import { Runtime } from './run/runtime.js';

/** Options of {@link loadOnnx}. */
export interface LoadOnnxOptions {
  /** By default, `defaultDevice()`. */
  device?: Device;
  /** Operators of your own, which also replace built-in ones. */
  operators?: OperatorTable;
}

/** Where shapes are worked out. All graphs share it. */
let host: Promise<Device> | undefined;

/** Loads an ONNX file onto a device. */
export async function loadOnnx(source: Source, options: LoadOnnxOptions = {}): Promise<OnnxGraph> {
  const { device = defaultDevice(), operators = {} } = options;
  const { name, bytes } = await readBytes(source, { expected: 'an ONNX file' });
  const { graph, inputs, outputs } = link(await parseModel(bytes, damagedFile(name)), name, OPERATORS, operators);
  host ??= import('@tensorloom/backend-cpu').then(({ cpu }) => privateDevice(cpu({ name: 'host' })));
  const runtime = new Runtime(graph, device, await host);
  runtime.checkDTypes(name);
  try {
    runtime.load();
  } catch (error) {
    runtime.dispose();
    throw error;
  }
  return new OnnxGraph(runtime, portsOf(inputs, graph.inputs), portsOf(outputs, graph.outputs));
}

function portsOf(ports: readonly Port[], values: readonly Value[]): OnnxPort[] {
  return ports.map(({ name, type, shape }, i) => ({
    name,
    dtype: dtypeOf(values[i].type ?? type ?? 'float32'),
    shape,
  }));
}
