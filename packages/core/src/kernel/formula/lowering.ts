import type { Addressing, Layout } from '../../data/layout.js';
import type { Scalar } from '../../tensor/step.js';
import type { Storage, Value } from '../../tensor/storage.js';
import { type Expression, type ExpressionNode, toLiteral } from '../expression.js';
import type { Operand } from '../kernel.js';
import { operandOf } from '../kernel.js';
import type { Term } from './term.js';

/** Turns a layout that broadcasts against a result into an addressing over a kernel's loops. */
export type Placement = (layout: Layout) => Addressing;

/** Turns terms into the expressions of one kernel, and collects what they read. */
export class Lowering {
  readonly operands: Operand[] = [];
  readonly storages: Storage[] = [];
  readonly positions: Addressing[] = [];
  readonly scalars: Scalar[] = [];

  /** Adds an input to the kernel, and returns its index. */
  input(storage: Storage, addressing: Addressing, name?: string): number {
    this.operands.push(operandOf(storage, addressing, name));
    return this.storages.push(storage) - 1;
  }

  expression(root: Term, place: Placement): Expression {
    return this.expressionWith(root, [], place).expression;
  }

  /** An expression that computes the `sides` too, and the node of each. */
  expressionWith(
    root: Term,
    sides: readonly Term[],
    place: Placement,
  ): { expression: Expression; sideNodes: number[] } {
    const nodes: ExpressionNode[] = [];
    const lowered = new Map<Term | Value, number>();
    const lower = (term: Term): number => {
      const { node, type, args } = term;
      if (node.op === 'differentiateAs') return lower(args[0]);
      const identity = node.op === 'input' ? node.value : term;
      const known = lowered.get(identity);
      if (known !== undefined) return known;

      if (node.op === 'input') {
        nodes.push({ op: 'input', type, index: this.input(node.value.storage, place(node.value)) });
      } else if (node.op === 'position') {
        const { strides, offset } = place(node.layout);
        nodes.push({ op: 'position', type, index: this.positions.push({ strides, offset }) - 1 });
      } else if (node.op === 'scalar') nodes.push({ op: 'scalar', type, index: this.scalars.push(node.scalar) - 1 });
      else if (node.op === 'constant') nodes.push({ op: 'constant', type, value: toLiteral(node.constant) });
      else if (node.op === 'accumulator') nodes.push({ ...node, type });
      else nodes.push({ op: node.op, type, args: args.map(lower) });
      lowered.set(identity, nodes.length - 1);
      return nodes.length - 1;
    };
    const sideNodes = sides.map(lower);
    const result = lower(root);
    // The last node is the result, even if a side has computed that already.
    if (result < nodes.length - 1) nodes.push({ op: 'cast', type: root.type, args: [result] });
    return { expression: nodes, sideNodes };
  }
}
