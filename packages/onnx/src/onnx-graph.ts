import {
  ArgumentError,
  DeviceError,
  DisposedError,
  type DType,
  DTypeError,
  isTensor,
  ShapeError,
  type Tensor,
  TraceError,
} from '@tensorloom/core';
import { assertNotTracing, describe, formatShape } from '@tensorloom/core/toolkit';
import { Module } from '@tensorloom/nn';
import type { Runtime } from './run/runtime.js';
import type { Held, Slot } from './run/slots.js';

/** An input or an output of a graph. */
export interface OnnxPort {
  readonly name: string;
  /** That of the tensor, so int32 where the file says int64. */
  readonly dtype: DType;
  /** An axis that may have any length is its name, or `'?'`. There is no shape if the file does not give one. */
  readonly shape: readonly (number | string)[] | undefined;
}

/** Tensors by the names of a graph's inputs or outputs. */
export type OnnxTensors = Record<string, Tensor>;

/** A loaded ONNX file. Its parameters are the file's floating-point initializers, under their names. */
export class OnnxGraph extends Module {
  readonly #runtime: Runtime;
  #isDisposed = false;
  readonly inputs: readonly OnnxPort[];
  readonly outputs: readonly OnnxPort[];

  /** Not for use: a graph comes from `loadOnnx`. */
  constructor(unusable: never);
  /** @internal */
  constructor(runtime: Runtime, inputs: readonly OnnxPort[], outputs: readonly OnnxPort[]);
  constructor(runtime: Runtime, inputs: readonly OnnxPort[] = [], outputs: readonly OnnxPort[] = []) {
    super();
    if (!runtime?.main) throw new ArgumentError('Make an OnnxGraph with `await loadOnnx(source)`');
    this.#runtime = runtime;
    this.inputs = inputs;
    this.outputs = outputs;
  }

  /** Whether its shapes and branches follow from the shapes of its inputs alone. Only then does `forward` work. */
  get isStatic(): boolean {
    return this.#runtime.main.isStatic;
  }

  /** Runs any graph. The inputs stay the caller's, and no scope owns the outputs. */
  run(inputs: Readonly<OnnxTensors> = {}): Promise<OnnxTensors> {
    assertNotTracing('wait for an ONNX graph, whose `forward` needs no wait,');
    return (async () => this.#named(await this.#runtime.main.run(this.#checked('run', inputs))))();
  }

  /** Runs a static graph without waiting, so it works inside `grad`, `compile` and scopes. */
  forward(inputs: Readonly<OnnxTensors> = {}): OnnxTensors {
    const { main } = this.#runtime;
    if (main.isStatic) return this.#named(main.runNow(this.#checked('forward', inputs)));
    throw new TraceError(`forward: this graph has to wait for ${main.obstacle}. Use \`await graph.run(inputs)\`.`);
  }

  /** Frees the weights, the constants and the compiled plans. */
  override dispose(): void {
    this.#isDisposed = true;
    this.#runtime.dispose();
  }

  protected override members(): Iterable<[string, unknown]> {
    return this.#runtime.weights;
  }

  #named(results: readonly Held[]): OnnxTensors {
    const named = Object.fromEntries(this.outputs.map(({ name }, i) => [name, results[i] as Tensor]));
    // A file may list an output twice.
    for (const [i, { name }] of this.outputs.entries())
      if (named[name] !== results[i]) (results[i] as Tensor).dispose();
    return named;
  }

  #checked(op: string, given: Readonly<OnnxTensors>): Slot[] {
    if (this.#isDisposed) throw new DisposedError(`${op}: this ONNX graph was disposed`);
    const names = this.inputs.map(({ name }) => name);
    const expected = `the graph's inputs are ${names.map((name) => JSON.stringify(name)).join(', ') || 'none'}`;
    if (Object(given) !== given || isTensor(given) || Symbol.iterator in given) {
      throw new ArgumentError(`${op}: expected an object of tensors by name, not ${describe(given)}; ${expected}`);
    }
    const unknown = Object.keys(given).find((name) => !names.includes(name));
    if (unknown !== undefined)
      throw new ArgumentError(`${op}: there is no input ${JSON.stringify(unknown)}; ${expected}`);
    const { device } = this.#runtime;
    return this.inputs.map(({ name, dtype, shape }) => {
      const input = `${op}: the input ${JSON.stringify(name)}`;
      const held = Object.hasOwn(given, name) ? given[name] : undefined;
      if (held === undefined) throw new ArgumentError(`${input} is missing; ${expected}`);
      if (!isTensor(held)) throw new ArgumentError(`${input} must be a tensor, not ${describe(held)}`);
      if (held.isDisposed) throw new DisposedError(`${input} was disposed`);
      const fits = (length: number | string, axis: number) => typeof length === 'string' || length === held.shape[axis];
      if (shape && !(shape.length === held.ndim && shape.every(fits))) {
        throw new ShapeError(`${input} must have the shape [${shape.join(', ')}], but has ${formatShape(held.shape)}`);
      }
      if (held.dtype !== dtype) throw new DTypeError(`${input} must be ${dtype}, but is ${held.dtype}`);
      if (held.device !== device) {
        throw new DeviceError(`${input} is on '${held.device.name}', but the graph is on '${device.name}'`);
      }
      return { held };
    });
  }
}
