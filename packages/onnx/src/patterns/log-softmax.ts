import { operator } from '../definition/operator.js';
import { logSoftmax } from '../operators/activations.js';
import { type Fusion, named, op } from './match.js';
import { axisOf } from './norm.js';

/** As it is spelt, the sum rounds away all that tells a chance of nearly 1 from 1. */
export function logSoftmaxFusion(): Fusion {
  return {
    name: 'log-softmax',
    pattern: op('Sub', named('x'), op('Log', named('sum', op('ReduceSum', op('Exp', named('x')))))),
    replace({ x, sum }, wiring) {
      const axis = axisOf(sum, wiring);
      if (axis === undefined) return undefined;
      return { inputs: [x], operator: operator({ inputs: ['tensor'], run: ([x]) => logSoftmax(x, axis) }) };
    },
  };
}
