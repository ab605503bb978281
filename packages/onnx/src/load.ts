import { ArgumentError, type Device, defaultDevice } from '@tensorloom/core';
import { checkEach, describe, OPTIONS, privateDevice } from '@tensorloom/core/toolkit';
import {
  type FileSet,
  type FileSetFormat,
  type FileSetOptions,
  type RepositorySource,
  readFileSet,
  type Source,
} from '@tensorloom/io';
import type { ModelProto } from 'onnx-buf';
import { faultOf, type OperatorTable } from './definition/operator.js';
import { dtypeOf } from './file/element-types.js';
import { damagedFile, type ExternalTensor, parseModel } from './file/parse.js';
import type { Port } from './file/ports.js';
import { byteLengthOf, fill } from './file/stored-tensor.js';
import { OnnxGraph, type OnnxPort } from './onnx-graph.js';
import { OPERATORS } from './operators/index.js';
import { fusePatterns } from './patterns/index.js';
import type { Value } from './program/graph.js';
import { link } from './program/link.js';
import { Runtime } from './run/runtime.js';

/** Options of {@link loadOnnx}. */
export interface LoadOnnxOptions extends FileSetOptions {
  /** Where the weights go. Default: the default device. */
  device?: Device;
  /** Operators of your own, made by `operator`. One with the name of a built-in operator replaces it. */
  operators?: OperatorTable;
}

const FORMAT: FileSetFormat<ModelProto> = {
  caller: 'loadOnnx',
  expected: 'an ONNX file',
  extension: '.onnx',
  usualFiles: ['model.onnx', 'onnx/model.onnx'],
  parse: (bytes, name) => parseModel(bytes, damagedFile(name)),
};

/** Shapes need far less. With no limit, a few bytes of a damaged file could keep the host busy for minutes. */
const HOST_BYTES = 2 ** 25;

/** Where shapes are worked out. All graphs share it. */
let host: Promise<Device> | undefined;

/**
 * Loads an ONNX file onto a device: from a path, a URL, a `Blob` or bytes, or with `file` from a folder or the hub. All that
 * the file needs and that is not supported is named in one `FormatError`. After a failure or an abort, nothing stays allocated.
 *
 * @example
 * const graph = await loadOnnx('Xenova/all-MiniLM-L6-v2', { file: 'onnx/model.onnx' });
 */
export async function loadOnnx(source: Source | RepositorySource, options: LoadOnnxOptions = {}): Promise<OnnxGraph> {
  checkEach('loadOnnx', OPTIONS, { options });
  const { device = defaultDevice(), operators = {}, ...where } = options;
  checkOwn(device, operators);
  const { name, graph, inputs, outputs } = await readFileSet(source, FORMAT, where, async (files) => {
    const linked = link(files.parsed, files.name, OPERATORS, operators);
    await readExternal(linked.external, files);
    return { ...linked, name: files.name };
  });
  host ??= import('@tensorloom/backend-cpu').then(({ cpu }) =>
    privateDevice(cpu({ name: 'host', memoryLimit: HOST_BYTES })),
  );
  const runtime = new Runtime(fusePatterns(graph, operators), device, await host);
  runtime.checkDTypes(name);
  options.signal?.throwIfAborted();
  try {
    runtime.load();
    // A GPU only now tells whether it had room.
    await device.synchronize();
    options.signal?.throwIfAborted();
  } catch (error) {
    runtime.dispose();
    throw error;
  }
  return new OnnxGraph(runtime, portsOf(inputs, graph.inputs), portsOf(outputs, graph.outputs));
}

function checkOwn(device: Device, operators: OperatorTable): void {
  if (typeof device?.synchronize !== 'function') {
    throw new ArgumentError(`loadOnnx: device must come from \`await getDevice(name)\`, but is ${describe(device)}`);
  }
  checkEach('loadOnnx', OPTIONS, { operators });
  for (const [name, entry] of Object.entries(operators)) {
    const versions = [entry].flat();
    const fault = versions.length > 0 ? versions.map(faultOf).find(Boolean) : faultOf(undefined);
    if (fault) throw new ArgumentError(`loadOnnx: the operator ${name} ${fault}`);
  }
}

async function readExternal(external: readonly ExternalTensor[], files: FileSet<unknown>): Promise<void> {
  for (const location of new Set(external.map(({ location }) => location))) {
    const tensors = external.filter((each) => each.location === location);
    const ranges = tensors.map(({ stored, offset }) => ({ offset, length: byteLengthOf(stored) }));
    const parts = await files.readBeside(location.replace(/^(\.\/)+/, ''), ranges);
    for (const [i, { stored }] of tensors.entries()) fill(stored, parts[i]);
  }
}

function portsOf(ports: readonly Port[], values: readonly Value[]): OnnxPort[] {
  return ports.map(({ name, type, shape }, i) => ({
    name,
    dtype: dtypeOf(values[i].type ?? type ?? 'float32'),
    shape,
  }));
}
