import { checkNumber, checkOptions } from '../arguments.js';
import { floatDTypeOf, promote, scalarTypeOf } from '../data/dtype.js';
import { checkBroadcastsTo, resolveAxis } from '../data/shape.js';
import { ArgumentError } from '../errors.js';
import { load, parameter, type Term } from '../formula/term.js';
import type { NormKernel } from '../kernel/kernel.js';
import { commonDevice, evaluate, evaluateReduction } from '../ops/evaluate.js';
import { rowLoops } from '../ops/rows.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { runFused } from './run.js';

export interface NormOptions {
  /** Added to the variance before its root is taken. */
  readonly eps?: number;
}

type Optional = Tensor | null | undefined;

/** Gives each row of the last axis mean 0 and variance 1, then scales and shifts it. `eps` defaults to 1e-5. */
export function layerNorm(x: Tensor, weight?: Optional, bias?: Optional, options: NormOptions = {}): Tensor {
  return normalize('layerNorm', x, weight, bias, checkOptions('layerNorm', options, ['eps']).eps ?? 1e-5);
}

/** Divides each row of the last axis by its root mean square, then scales it. `eps` defaults to 1e-6. */
export function rmsNorm(x: Tensor, weight?: Optional, options: NormOptions = {}): Tensor {
  return normalize('rmsNorm', x, weight, null, checkOptions('rmsNorm', options, ['eps']).eps ?? 1e-6);
}

function normalize(op: 'layerNorm' | 'rmsNorm', x: Tensor, weight: Optional, bias: Optional, eps: number): Tensor {
  const { shape } = checkTensor(op, x).value;
  const axis = resolveAxis(op, -1, shape);
  if (!(checkNumber(op, 'eps', eps) >= 0)) throw new ArgumentError(`${op}: eps must not be negative, but is ${eps}`);
  const inputs = [x.value];
  const include = (name: string, given: Optional) => {
    if (given === undefined || given === null) return;
    const { value } = checkTensor(op, given);
    checkBroadcastsTo(op, name, value.shape, shape);
    inputs.push(value);
  };
  include('weight', weight);
  include('bias', bias);
  commonDevice(op, inputs);
  const dtypes = inputs.map(({ storage }) => storage.dtype);
  const dtype = floatDTypeOf(promote(op, dtypes));
  const centered = op === 'layerNorm';
  const { loops, output } = rowLoops(inputs, axis, dtype);
  const kernel: NormKernel = { kind: 'norm', centered, hasWeight: Boolean(weight), hasBias: Boolean(bias), ...loops };

  return runFused({ kernel, inputs, scalars: [eps], output }, () => {
    const type = scalarTypeOf(dtype);
    const rowMean = (term: Term, finish = (mean: Term) => mean) => {
      const epilogue = (total: Term) => finish(total.div(parameter(shape[axis], type)));
      return load(evaluateReduction(op, 'sum', term, { axes: [axis], dtype: type, epilogue }).value);
    };
    const element = load(x.value).cast(type);
    const deviation = centered ? element.sub(rowMean(element)) : element;
    const scale = rowMean(deviation.square(), (variance) => variance.add(parameter(eps, type)).sqrt().reciprocal());
    let result = deviation.mul(scale);
    if (weight) result = result.mul(load(weight.value).cast(type));
    if (bias) result = result.add(load(bias.value).cast(type));
    return evaluate(op, result, dtype);
  });
}
