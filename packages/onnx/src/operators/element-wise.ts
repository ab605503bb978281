import { add, equal, mul, relu, sub, type Tensor } from '@tensorloom/core';
import { float } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';
import type { ElementType } from '../file/element-types.js';

const unary = (op: (x: Tensor) => Tensor, yields?: ElementType) =>
  operator({ inputs: ['tensor'], yields, run: ([x]) => op(x) });

const binary = (op: (a: Tensor, b: Tensor) => Tensor, yields?: ElementType) =>
  operator({ inputs: ['tensor', 'tensor'], yields, run: ([a, b]) => op(a, b) });

export const ELEMENT_WISE: OperatorTable = {
  Identity: unary((x) => x),
  Relu: unary(relu),
  LeakyRelu: operator({
    inputs: ['tensor'],
    attributes: { alpha: float(0.01) },
    run: ([x], { alpha }) => x.leakyRelu(alpha),
  }),
  Add: binary(add),
  Sub: binary(sub),
  Mul: binary(mul),
  Equal: binary(equal, 'bool'),
};
