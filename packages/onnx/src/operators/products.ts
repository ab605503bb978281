import { conv1d, conv2d } from '@tensorloom/nn';
import { ignored, int, ints, oneOf } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';

export const PRODUCTS: OperatorTable = {
  MatMul: operator({ inputs: ['tensor', 'tensor'], run: ([a, b]) => a.matmul(b) }),
  Conv: operator({
    inputs: ['tensor', 'tensor', 'tensor?'],
    attributes: {
      auto_pad: oneOf('NOTSET', 'VALID'),
      dilations: ints(null),
      group: int(1),
      kernel_shape: ignored,
      pads: ints([]),
      strides: ints(null),
    },
    accepts: ['float16', 'bfloat16', 'float32', 'float64'],
    refuses: ({ pads }) => pads.some((pad, i) => pad !== pads.at(i - pads.length / 2)) && 'its padding is uneven',
    run: ([x, weight, bias], { dilations, group, pads, strides }) =>
      (x.ndim === 3 ? conv1d : conv2d)(x, weight, bias, {
        stride: strides ?? 1,
        padding: pads.length > 0 ? pads.slice(pads.length / 2) : 0,
        dilation: dilations ?? 1,
        groups: group,
      }),
  }),
};
