import type { GraphProto, NodeProto } from 'onnx-buf';
import type { Damaged } from './parse.js';

/** The names that a node reads, with those that the graphs in its attributes take from around them. */
function namesReadBy(node: NodeProto): string[] {
  return [...node.input, ...node.attribute.flatMap(({ g }) => (g ? outerNamesOf(g) : []))];
}

function outerNamesOf({ input, initializer, node, output }: GraphProto): string[] {
  const own = new Set([...[...input, ...initializer].map(({ name }) => name), ...node.flatMap(({ output }) => output)]);
  return [...node.flatMap(namesReadBy), ...output.map(({ name }) => name)].filter((name) => !own.has(name));
}

/**
 * The nodes, each after those that it reads from. The format asks for that order, but tools that quantise or convert a file
 * often leave their new nodes at the end.
 */
export function inOrder(nodes: readonly NodeProto[], damaged: Damaged): NodeProto[] {
  const producers = new Map<string, NodeProto>();
  for (const node of nodes) {
    for (const name of node.output.filter(Boolean)) {
      if (producers.has(name)) throw damaged(`two nodes give ${JSON.stringify(name)}`);
      producers.set(name, node);
    }
  }
  const ordered = new Set<NodeProto>();
  // A long chain would overflow the call stack.
  const path: { node: NodeProto; unread: string[] }[] = [];
  const entered = new Set<NodeProto>();
  const enter = (node: NodeProto | undefined) => {
    if (!node || ordered.has(node)) return;
    if (entered.has(node)) throw damaged(`${JSON.stringify(node.output[0])} depends on itself`);
    entered.add(node);
    path.push({ node, unread: namesReadBy(node) });
  };
  for (const node of nodes) {
    enter(node);
    for (let last = path.at(-1); last; last = path.at(-1)) {
      const name = last.unread.pop();
      if (name !== undefined) enter(producers.get(name));
      else ordered.add(path.splice(-1)[0].node);
    }
  }
  return [...ordered];
}
