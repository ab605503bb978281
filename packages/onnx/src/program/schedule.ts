// Decides where and when each node runs: at loading, on the host, in a compiled stretch, or between two of those.

import { sizeOf } from '@tensorloom/core/toolkit';
import { type Graph, inputsOfKind, kindOf, type Node, present, type Value } from './graph.js';

/** Nodes that can run without a wait, and what is then waited for. */
export interface Stage {
  /** The stretch that is compiled. */
  readonly nodes: Node[];
  /** The values that are then read to the host. */
  readonly reads: Value[];
  /** The async nodes, which run after those reads. */
  readonly waits: Node[];
}

export interface Schedule {
  /** The nodes that depend on constants alone, and so run once, at loading. */
  readonly folded: readonly Node[];
  /** Those of all the nodes that run on the host. */
  readonly onHost: ReadonlySet<Node>;
  /** The values that are needed on the host. */
  readonly wanted: ReadonlySet<Value>;
  /** There is one, without reads or waits, if the graph is static. */
  readonly stages: readonly Stage[];
}

/** What a schedule needs to know from outside its graph. */
export interface Surroundings {
  /** The graph's inputs that can be had on the host without a wait. */
  readonly knowable: ReadonlySet<Value>;
  readonly isTrained: (value: Value) => boolean;
  /** Schedules a node's bodies, given which of its inputs can be had on the host, and gives the node that runs them. */
  readonly withBodies: (node: Node, knowable: ReadonlySet<Value>) => Node;
}

/** The host's backend is slow, so larger constants are left to the device. */
const MAX_HOST_ELEMENTS = 65_536;

const hostInputsOf = (node: Node) => inputsOfKind(node, 'numbers', 'number', 'known');
const isPure = ({ operator, bodies }: Node) => !(operator.isRandom || operator.isAsync || bodies);

export function schedule(graph: Graph, { knowable: given, isTrained, withBodies }: Surroundings): Schedule {
  const known = new Set(given);
  const constant = new Set<Value>();
  const isConstant = (value: Value) => constant.has(value) || (value.stored !== undefined && !isTrained(value));
  const isKnowable = (value: Value) =>
    known.has(value) || (isConstant(value) && !!value.stored && sizeOf(value.stored.shape) <= MAX_HOST_ELEMENTS);

  const couldBeOnHost = new Set<Node>();
  const nodes = graph.nodes.map((node) => {
    if (node.bodies) return withBodies(node, new Set(present(node.inputs).filter(isKnowable)));
    const isAtHand = (value: Value | undefined, i: number) =>
      !value || kindOf(node, i) === 'shape' || (isKnowable(value) && kindOf(node, i) !== 'sequence');
    if (isPure(node) && node.inputs.every(isAtHand)) {
      couldBeOnHost.add(node);
      for (const value of present(node.outputs)) known.add(value);
    }
    if (isPure(node) && present(node.inputs).every(isConstant) && hostInputsOf(node).every(isKnowable)) {
      for (const value of present(node.outputs)) constant.add(value);
    }
    return node;
  });

  // Only what some operator needs as numbers is worked out on the host. A mask that depends on shapes alone may still be large.
  const wanted = new Set<Value>();
  const onHost = new Set<Node>();
  for (const node of nodes.toReversed()) {
    if (couldBeOnHost.has(node) && present(node.outputs).some((value) => wanted.has(value))) onHost.add(node);
    const tensors = onHost.has(node) ? inputsOfKind(node, 'tensor', 'frozen') : [];
    for (const value of [...hostInputsOf(node), ...tensors]) wanted.add(value);
  }

  const isFolded = (node: Node) => present(node.outputs).some((value) => constant.has(value));
  const stages = stagesOf(
    nodes.filter((node) => !isFolded(node)),
    (node) => hostInputsOf(node).filter((value) => !isKnowable(value)),
  );
  return { folded: nodes.filter(isFolded), onHost, wanted, stages };
}

/** Each node runs as early as it can, so the device is waited for as seldom as the graph allows. */
function stagesOf(nodes: readonly Node[], readsOf: (node: Node) => Value[]): Stage[] {
  const stages: Stage[] = [];
  const stageAt = (index: number) => {
    while (stages.length <= index) stages.push({ nodes: [], reads: [], waits: [] });
    return stages[index];
  };
  const ready = new Map<Value | undefined, number>();
  const readyAt = (value: Value | undefined) => ready.get(value) ?? 0;
  stageAt(0);
  for (const node of nodes) {
    const { isAsync = false } = node.operator;
    let index = node.inputs.reduce((latest, value) => Math.max(latest, readyAt(value)), 0);
    for (const value of readsOf(node)) {
      const { reads } = stageAt(readyAt(value));
      if (!reads.includes(value)) reads.push(value);
      index = Math.max(index, readyAt(value) + Number(!isAsync));
    }
    stageAt(index)[isAsync ? 'waits' : 'nodes'].push(node);
    for (const value of present(node.outputs)) ready.set(value, index + Number(isAsync));
  }
  return stages;
}
