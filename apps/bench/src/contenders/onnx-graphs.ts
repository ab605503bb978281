import type { Workload } from '../rows/workload.js';
import { unknownOperation } from './library.js';
import type { AddNode, Graph } from './onnx-model.js';

const STEP_OPS = { add: 'Add', sub: 'Sub', mul: 'Mul', maximum: 'Max', minimum: 'Min' };

export const integers = (node: AddNode, values: readonly number[]) => node('Constant', [], { value_ints: values });

/** Attention takes and gives `[1, sequence, heads × dim]`. */
export function graphOf(workload: Workload): Graph {
  const { operation } = workload;
  switch (operation.kind) {
    case 'matmul':
      return (node, inputs) =>
        operation.transposeRight ? node('Gemm', inputs, { transB: 1 }) : node('MatMul', inputs);
    case 'add':
      return (node, inputs) => node('Add', inputs);
    case 'chain':
      return (node, inputs) =>
        operation.steps.reduce((x, { op, operand }) => {
          const other =
            typeof operand === 'number'
              ? node('Constant', [], { value_float: { real: operand } })
              : inputs[operand.input];
          return node(STEP_OPS[op], [x, other]);
        }, inputs[0]);
    case 'sum':
      return (node, [x]) =>
        node('ReduceSum', operation.axis === null ? [x] : [x, integers(node, [operation.axis])], { keepdims: 0 });
    case 'softmax':
      return (node, inputs) => node('Softmax', inputs);
    case 'layerNorm':
      return (node, inputs) => node('LayerNormalization', inputs, { epsilon: { real: operation.eps } });
    case 'transpose':
      return (node, inputs) => node('Transpose', inputs, { perm: [1, 0] });
    case 'attention': {
      const attributes = { num_heads: workload.inputs[0][0], unidirectional: Number(operation.causal) };
      return (node, inputs) => node('com.microsoft:MultiHeadAttention', inputs, attributes);
    }
    default:
      throw unknownOperation(workload);
  }
}
