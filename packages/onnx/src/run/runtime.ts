import { type Device, FormatError, keep, scope, type Variable, variable } from '@tensorloom/core';
import { dtypeOf } from '../file/element-types.js';
import { MAX_KEPT_BYTES, type StoredTensor, toTensor } from '../file/stored-tensor.js';
import { type Graph, inputsOfKind, type Node, present, type Value } from '../program/graph.js';
import { schedule } from '../program/schedule.js';
import { trainedWeightsOf } from '../program/weights.js';
import { controlOperator } from './control.js';
import { Program } from './program.js';
import { Slots } from './slots.js';

/** The programs of a file's graph and of the graphs inside it, with the constants and weights that they share. */
export class Runtime {
  readonly main: Program;
  readonly weights = new Map<string, Variable>();
  readonly #constants: Slots;
  readonly #programs: Program[] = [];
  readonly #trained: ReadonlySet<Value>;

  /** It only plans. `load` then puts the constants on the device. */
  constructor(
    graph: Graph,
    readonly device: Device,
    readonly host: Device,
  ) {
    this.#constants = new Slots(device);
    this.#trained = trainedWeightsOf(graph);
    this.main = this.#plan(graph, new Set());
  }

  /** Throws unless the device has every dtype that is computed on it. */
  checkDTypes(file: string): void {
    const onDevice = this.#programs.flatMap(({ graph, schedule }) =>
      graph.nodes.filter((n) => !schedule.onHost.has(n)),
    );
    const isLacking = ({ type }: Value) => type && !this.device.info.dtypes.includes(dtypeOf(type));
    const lacking = (node: Node) =>
      [...inputsOfKind(node, 'tensor', 'frozen'), ...present(node.outputs)].filter(isLacking);
    const nodes = onDevice.filter((node) => lacking(node).length > 0);
    if (nodes.length === 0) return;
    const types = new Set(nodes.flatMap(lacking).map(({ type }) => type));
    const ops = new Set(nodes.map(({ op }) => op));
    throw new FormatError(
      `${file} needs ${[...types].join(' and ')} for ${[...ops].join(', ')}, which '${this.device.name}' does not have`,
    );
  }

  load(): void {
    for (const value of this.#trained) {
      const weight = keep(scope(() => variable(toTensor(value.stored as StoredTensor, this.device))));
      this.#constants.set(value, { held: weight });
      // The branches of an `If` may each have a weight of one name.
      let name = value.name;
      for (let copy = 2; this.weights.has(name); copy++) name = `${value.name}#${copy}`;
      this.weights.set(name, weight);
    }
    for (const program of this.#programs) program.fold();
    for (const { graph } of this.#programs) {
      for (const { stored } of present([...graph.nodes.flatMap((node) => node.inputs), ...graph.outputs])) {
        if (stored && stored.bytes.length > MAX_KEPT_BYTES) stored.bytes = new Uint8Array(0);
      }
    }
  }

  dispose(): void {
    for (const program of this.#programs) program.dispose();
    this.#constants.dispose();
  }

  #plan(graph: Graph, knowable: ReadonlySet<Value>): Program {
    const withBodies = (node: Node, knowable: ReadonlySet<Value>): Node => {
      const captured = present(node.inputs.slice(node.inputs.length - (node.attributes.captured as number)));
      const bodies = (node.bodies ?? []).map((body) => {
        const counters = node.op === 'Loop' ? body.inputs.slice(0, 2) : [];
        return this.#plan(body, new Set([...counters, ...captured.filter((value) => knowable.has(value))]));
      });
      const isKnown = (value: Value) => knowable.has(value) && bodies.some((body) => body.schedule.wanted.has(value));
      const knownInputs = node.inputs.map(
        (value, i) => i >= node.inputs.length - captured.length && isKnown(value as Value),
      );
      return { ...node, operator: controlOperator(node, bodies), knownInputs };
    };
    const planned = schedule(graph, { knowable, withBodies, isTrained: (value) => this.#trained.has(value) });
    const program = new Program(graph, planned, this.#constants, this.host);
    this.#programs.push(program);
    return program;
  }
}
