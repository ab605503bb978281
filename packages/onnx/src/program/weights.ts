import { allNodes, type Graph, inputsOfKind, type Node, present, type Value } from './graph.js';

const valuesReadBy = (node: Node) => inputsOfKind(node, 'tensor', 'frozen', 'sequence', 'numbers', 'number');

/** The initializers that become parameters. One that goes into a size, a scale or a running mean is a constant. */
export function trainedWeightsOf(graph: Graph): Set<Value> {
  const nodes = allNodes(graph);
  const withoutData = new Set<Value | undefined>();
  const needsNoData = (node: Node) => valuesReadBy(node).every((value) => value.stored || withoutData.has(value));
  for (const node of nodes) if (needsNoData(node)) for (const value of node.outputs) withoutData.add(value);

  const fixed = new Set(nodes.flatMap((node) => inputsOfKind(node, 'frozen', 'numbers', 'number')));
  for (const node of nodes.toReversed()) {
    if (!needsNoData(node) || !present(node.outputs).some((value) => fixed.has(value))) continue;
    for (const value of valuesReadBy(node)) fixed.add(value);
  }
  return new Set(nodes.flatMap(valuesReadBy).filter((value) => value.isWeight && !fixed.has(value)));
}
