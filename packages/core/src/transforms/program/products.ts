import type { Expression, ExpressionNode } from '../../kernel/expression.js';
import type { MapKernel, MatmulKernel } from '../../kernel/kernel.js';
import { withLoops } from '../../kernel/loops.js';
import type { Step } from '../../tensor/step.js';

// One example often has a vector where a batch would have a matrix, and so a product that is thin in a way that backends do not expect.

/** The step of a product whose first loop runs over the examples, as a backend does best with it. */
export function inBestForm(step: Step): Step {
  const kernel = step.kernel as MatmulKernel;
  const [n, k] = kernel.shape.slice(-2);
  if (k === 1) return { ...step, kernel: asMap(kernel) };
  const [left, right, ...others] = step.inputs;
  const isLeftShared = kernel.inputs[0].strides[0] === 0;
  return n === 1 && isLeftShared ? { ...step, kernel: transposed(kernel), inputs: [right, left, ...others] } : step;
}

/** An outer product, as an example's gradient of a weight is, sums nothing. As a map, `compile` can fuse it into what reads it. */
function asMap({ type, shape, inputs, outputs, positions = [], epilogue }: MatmulKernel): MapKernel {
  const product: Expression = [
    { op: 'input', type, index: 0 },
    { op: 'input', type, index: 1 },
    { op: 'mul', type, args: [0, 1] },
  ];
  const moved = (node: ExpressionNode): ExpressionNode => {
    if (node.op === 'accumulator') return { op: 'cast', type, args: [product.length - 1] };
    return 'args' in node ? { ...node, args: node.args.map((arg) => arg + product.length) } : node;
  };
  const unnamed = inputs.map(({ dtype, strides, offset }) => ({ dtype, strides, offset }));
  return { kind: 'map', shape, inputs: unnamed, outputs, positions, body: [...product, ...epilogue.map(moved)] };
}

/** A shared matrix times each example's column. With the columns as rows on its left, the examples merge into one product. */
function transposed(kernel: MatmulKernel): MatmulKernel {
  const swap = (list: readonly number[]) => list.toSpliced(-3, 2, ...list.slice(-3, -1).reverse());
  const turned = withLoops(kernel, swap(kernel.shape), ({ strides }) => ({ strides: swap(strides) }));
  const [left, right, ...others] = turned.inputs;
  return { ...turned, inputs: [{ ...right, name: 'left' }, { ...left, name: 'right' }, ...others] };
}
