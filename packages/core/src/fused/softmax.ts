import { floatDTypeOf, scalarTypeOf } from '../data/dtype.js';
import { resolveAxis } from '../data/shape.js';
import { load } from '../formula/term.js';
import { evaluate, evaluateReduction } from '../ops/evaluate.js';
import { rowLoops } from '../ops/rows.js';
import { stopGradient } from '../ops/view.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { runFused } from './run.js';

/** exp(x), scaled to sum to one along an axis. */
export function softmax(x: Tensor, axis = -1): Tensor {
  return normalizeExponentials('softmax', x, axis);
}

/** The logarithm of `softmax`, accurate where that underflows. */
export function logSoftmax(x: Tensor, axis = -1): Tensor {
  return normalizeExponentials('logSoftmax', x, axis);
}

function normalizeExponentials(op: 'softmax' | 'logSoftmax', x: Tensor, axis: number): Tensor {
  const along = resolveAxis(op, axis, checkTensor(op, x).value.shape);
  const dtype = floatDTypeOf(x.dtype);
  const log = op === 'logSoftmax';
  const inputs = [x.value];
  const { loops, output } = rowLoops(inputs, along, dtype);

  return runFused({ kernel: { kind: 'softmax', log, ...loops }, inputs, scalars: [], output }, () => {
    const type = scalarTypeOf(dtype);
    const row = { axes: [along], dtype: type };
    // Any shift gives the same result, so none of the gradient goes through it.
    const peak = evaluateReduction(op, 'max', load(stopGradient(x).value).cast(type), row);
    const shifted = load(x.value).cast(type).sub(load(peak.value));
    const total = load(evaluateReduction(op, 'sum', shifted.exp(), row).value);
    return evaluate(op, log ? shifted.sub(total.log()) : shifted.exp().div(total), dtype);
  });
}
