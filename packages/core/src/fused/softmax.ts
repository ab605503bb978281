import { floatDTypeOf, scalarTypeOf } from '../data/dtype.js';
import { resolveAxis } from '../data/shape.js';
import { load, type Term } from '../formula/term.js';
import { evaluate, evaluateReduction } from '../ops/evaluate.js';
import { type Value, viewOf } from '../tensor/storage.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { transformRows } from './row-kernels.js';
import { recordFusedGradient, shielded } from './run.js';

/** exp(x), scaled to sum to one along an axis. */
export function softmax(x: Tensor, axis = -1): Tensor {
  return normalizeExponentials('softmax', x, axis);
}

/** The logarithm of `softmax`, accurate where that underflows. */
export function logSoftmax(x: Tensor, axis = -1): Tensor {
  return normalizeExponentials('logSoftmax', x, axis);
}

function normalizeExponentials(op: 'softmax' | 'logSoftmax', x: Tensor, givenAxis: number): Tensor {
  const axis = resolveAxis(op, givenAxis, checkTensor(op, x).value.shape);
  const dtype = floatDTypeOf(x.dtype);
  const log = op === 'logSoftmax';
  const input = shielded(x.value);

  const result = transformRows({ kernel: { kind: 'softmax', log }, axis, inputs: [input], dtype }, () => {
    const { shifted, total } = exponentialSums(op, input, axis);
    return evaluate(op, log ? shifted.sub(load(total.value).log()) : shifted.exp().div(load(total.value)), dtype);
  });
  const outputs = [result.value];
  recordFusedGradient({
    inputs: [x.value],
    outputs,
    saved: outputs,
    backward: ([cotangent]) => [softmaxGradient(outputs[0], cotangent.value, axis, log)],
  });
  return result;
}

/** The largest element of each row, the elements less that, and the sum of their exponentials. */
export function exponentialSums(op: string, x: Value, axis: number): { peak: Tensor; shifted: Term; total: Tensor } {
  const type = scalarTypeOf(floatDTypeOf(x.storage.dtype));
  const row = { axes: [axis], dtype: type };
  // Any shift gives the same result, so none of the gradient goes through it.
  const peak = evaluateReduction(op, 'max', load(viewOf(x.storage, x)).cast(type), row);
  const shifted = load(x).cast(type).sub(load(peak.value));
  return { peak, shifted, total: evaluateReduction(op, 'sum', shifted.exp(), row) };
}

function softmaxGradient(result: Value, cotangent: Value, axis: number, log: boolean): Tensor {
  const { dtype } = result.storage;
  return transformRows({ kernel: { kind: 'softmaxGradient', log }, axis, inputs: [result, cotangent], dtype }, () => {
    const [y, g] = [load(result), load(cotangent)];
    const total = load(evaluateReduction('grad', 'sum', log ? g : g.mul(y), { axes: [axis], dtype: y.type }).value);
    return evaluate('grad', log ? g.sub(y.exp().mul(total)) : y.mul(g.sub(total)), dtype);
  });
}
