import { checkNumber, checkOptions } from '../arguments.js';
import { floatDTypeOf, promote, type ScalarType, scalarTypeOf } from '../data/dtype.js';
import { checkBroadcastsTo, resolveAxis } from '../data/shape.js';
import { ArgumentError } from '../errors.js';
import { load, parameter, type Term } from '../formula/term.js';
import { commonDevice, evaluate, evaluateReduction, sumToMatch } from '../ops/evaluate.js';
import type { Value } from '../tensor/storage.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { summarizeRows, transformRows } from './row-kernels.js';
import { recordFusedGradient, shielded } from './run.js';

/** Options of `layerNorm` and `rmsNorm`. */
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

/** A norm's input and settings. It computes in `type`. */
interface Norm {
  readonly op: 'layerNorm' | 'rmsNorm';
  readonly centered: boolean;
  readonly x: Value;
  readonly axis: number;
  readonly eps: number;
  readonly type: ScalarType;
}

function normalize(op: Norm['op'], x: Tensor, weight: Optional, bias: Optional, eps: number): Tensor {
  const { shape } = checkTensor(op, x).value;
  const axis = resolveAxis(op, -1, shape);
  if (!(checkNumber(op, 'eps', eps) >= 0)) throw new ArgumentError(`${op}: eps must not be negative, but is ${eps}`);
  const inputs = [x.value];
  const include = (name: string, given: Optional) => {
    if (given === undefined || given === null) return undefined;
    const { value } = checkTensor(op, given);
    checkBroadcastsTo(op, name, value.shape, shape);
    inputs.push(value);
    return value;
  };
  const [factor, shift] = [include('weight', weight), include('bias', bias)];
  commonDevice(op, inputs);
  const dtypes = inputs.map(({ storage }) => storage.dtype);
  const dtype = floatDTypeOf(promote(op, dtypes));
  const type = scalarTypeOf(dtype);
  const centered = op === 'layerNorm';
  const operands = inputs.map(shielded);
  const norm: Norm = { op, centered, x: operands[0], axis, eps, type };

  const kernel = { kind: 'norm', centered, hasWeight: Boolean(factor), hasBias: Boolean(shift) } as const;
  const result = transformRows({ kernel, axis, inputs: operands, scalars: [eps], dtype }, () => {
    let term = standardized(norm, spellStatistics(norm));
    if (factor) term = term.mul(load(operands[1]).cast(type));
    if (shift) term = term.add(load(operands[operands.length - 1]).cast(type));
    return evaluate(op, term, dtype);
  });
  recordFusedGradient({
    inputs,
    outputs: [result.value],
    saved: factor ? [inputs[0], factor] : [inputs[0]],
    backward([{ value: cotangent }], wanted) {
      const g = load(cotangent);
      const statistics = wanted[0] || (factor && wanted[1]) ? statisticsOf(norm) : [];
      return inputs.map((input, index) => {
        if (!wanted[index]) return undefined;
        if (index === 0) return inputGradient(norm, statistics, cotangent, factor);
        return sumToMatch(factor && index === 1 ? g.mul(standardized(norm, statistics)) : g, shape, input);
      });
    },
  });
  return result;
}

function rowMean({ op, x, axis, type }: Norm, term: Term, finish = (mean: Term) => mean): Tensor {
  const epilogue = (total: Term) => finish(total.div(parameter(x.shape[axis], type)));
  return evaluateReduction(op, 'sum', term, { axes: [axis], dtype: type, epilogue });
}

/** What each row is multiplied by, and if the norm is centred, the mean that is first taken from it. */
type Statistics = readonly Tensor[];

function statisticsOf(norm: Norm): Statistics {
  const { centered, x, axis, eps, type } = norm;
  const kernel = { kind: 'normStatistics', centered } as const;
  const call = { kernel, axis, inputs: [x], scalars: [eps], dtype: type };
  return summarizeRows(call, centered ? 2 : 1, () => spellStatistics(norm));
}

function spellStatistics(norm: Norm): Tensor[] {
  const { centered, x, eps, type } = norm;
  const mean = centered ? rowMean(norm, load(x).cast(type)) : undefined;
  const scaleOf = (variance: Term) => variance.add(parameter(eps, type)).sqrt().reciprocal();
  const scale = rowMean(norm, deviation(norm, mean).square(), scaleOf);
  return mean ? [scale, mean] : [scale];
}

function deviation({ x, type }: Norm, mean: Tensor | undefined): Term {
  return mean ? load(x).cast(type).sub(load(mean.value)) : load(x).cast(type);
}

function standardized(norm: Norm, [scale, mean]: Statistics): Term {
  return deviation(norm, mean).mul(load(scale.value));
}

function inputGradient(norm: Norm, statistics: Statistics, cotangent: Value, weight: Value | undefined): Tensor {
  const { centered, x, axis, type } = norm;
  const { dtype } = x.storage;
  const kernel = { kind: 'normGradient', centered, hasWeight: Boolean(weight) } as const;
  const inputs = [x, cotangent, ...(weight ? [weight] : []), ...statistics.map(({ value }) => value)];
  return transformRows({ kernel, axis, inputs, dtype }, () => {
    const g = weight ? load(cotangent).mul(load(weight).cast(type)) : load(cotangent);
    const unit = standardized(norm, statistics);
    const along = unit.mul(load(rowMean(norm, g.mul(unit)).value));
    const rest = (centered ? g.sub(load(rowMean(norm, g).value)) : g).sub(along);
    return evaluate('grad', rest.mul(load(statistics[0].value)).narrow(dtype), dtype);
  });
}
