import { isFloat } from '@tensorloom/core/toolkit';
import type { OperatorTable } from '../definition/operator.js';
import { dtypeOf } from '../file/element-types.js';
import { type Graph, liveNodes, type Node, present, type Value } from '../program/graph.js';
import { attentionFusion } from './attention.js';
import { geluFusions } from './gelu.js';
import { logSoftmaxFusion } from './log-softmax.js';
import type { Wiring } from './match.js';
import { normFusions } from './norm.js';

function wiringOf({ nodes, outputs }: Graph, own: OperatorTable): Wiring {
  const builtIn = nodes.filter(({ op }) => !Object.hasOwn(own, op));
  const producers = new Map(builtIn.flatMap((node) => node.outputs.map((value) => [value, node])));
  const uses = new Map<Value, number>();
  for (const value of present([...nodes.flatMap(({ inputs }) => inputs), ...outputs])) {
    uses.set(value, (uses.get(value) ?? 0) + 1);
  }
  return { producerOf: (value) => producers.get(value), usesOf: (value) => uses.get(value) ?? 0 };
}

/** Puts one node with a kernel of its own in place of each run of nodes that exporters spell such a kernel with. */
export function fusePatterns(graph: Graph, own: OperatorTable): Graph {
  const fusions = [attentionFusion(), ...normFusions(), ...geluFusions(), logSoftmaxFusion()];
  const wiring = wiringOf(graph, own);
  const fuse = (node: Node): Node => {
    if (node.bodies) return { ...node, bodies: node.bodies.map((body) => fusePatterns(body, own)) };
    const [output] = node.outputs;
    if (!output?.type || !isFloat(dtypeOf(output.type))) return node;
    for (const { name, pattern, replace } of fusions) {
      for (const captures of pattern(output, {}, wiring)) {
        const fused = replace(captures, wiring);
        if (fused)
          return { ...node, ...fused, op: name, name: `${name} that ends at the ${node.name}`, attributes: {} };
      }
    }
    return node;
  };
  return { ...graph, nodes: liveNodes({ ...graph, nodes: graph.nodes.map(fuse) }) };
}
