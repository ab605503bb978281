import { checkNumber, checkOptions } from '../../data/arguments.js';
import { type DType, floatDTypeOf, promote, type ScalarType, scalarTypeOf } from '../../data/dtype.js';
import { ArgumentError } from '../../data/errors.js';
import { checkBroadcastsTo, resolveAxis } from '../../data/shape.js';
import { load, parameter, type Term } from '../../kernel/formula/term.js';
import type { NormGradientKernel, NormKernel, NormStatisticsKernel } from '../../kernel/fused-kernels.js';
import { blankValue, commonDevice, type Value } from '../../tensor/storage.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { evaluate, evaluateReduction, sumToMatch } from '../evaluate.js';
import { rowLoops } from '../rows.js';
import { defineFused, recordFusedGradient, shielded } from './run.js';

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

/** A norm's operands and settings. It computes in `type`, and gives `dtype`. */
interface Norm {
  readonly op: 'layerNorm' | 'rmsNorm';
  readonly centered: boolean;
  readonly x: Value;
  readonly weight?: Value;
  readonly bias?: Value;
  readonly axis: number;
  readonly eps: number;
  readonly type: ScalarType;
  readonly dtype: DType;
}

/** What each row is multiplied by, and if the norm is centred, the mean that is first taken from it. */
type Statistics = readonly Tensor[];

function normalize(op: Norm['op'], input: Tensor, givenWeight: Optional, givenBias: Optional, eps: number): Tensor {
  const x = checkTensor(op, input).value;
  const axis = resolveAxis(op, -1, x.shape);
  if (!(checkNumber(op, 'eps', eps) >= 0)) throw new ArgumentError(`${op}: eps must not be negative, but is ${eps}`);
  const inputs = [x];
  const include = (name: string, given: Optional) => {
    if (given === undefined || given === null) return undefined;
    const { value } = checkTensor(op, given);
    checkBroadcastsTo(op, name, value.shape, x.shape);
    inputs.push(value);
    return shielded(value);
  };
  const [weight, bias] = [include('weight', givenWeight), include('bias', givenBias)];
  commonDevice(op, inputs);
  const dtypes = inputs.map(({ storage }) => storage.dtype);
  const dtype = floatDTypeOf(promote(op, dtypes));
  const centered = op === 'layerNorm';
  const norm: Norm = { op, centered, x: shielded(x), weight, bias, axis, eps, type: scalarTypeOf(dtype), dtype };

  const [result] = runNorm(norm);
  recordFusedGradient({
    inputs,
    outputs: [result.value],
    saved: inputs.slice(0, weight ? 2 : 1),
    backward([{ value: cotangent }], wanted) {
      const g = load(cotangent);
      const statistics = wanted[0] || (weight && wanted[1]) ? runNormStatistics(norm) : [];
      return inputs.map((each, index) => {
        if (!wanted[index]) return undefined;
        if (index === 0) return runNormGradient({ norm, statistics, cotangent })[0];
        return sumToMatch(weight && index === 1 ? g.mul(standardized(norm, statistics)) : g, x.shape, each);
      });
    },
  });
  return result;
}

const runNorm = /* @__PURE__ */ defineFused<NormKernel, Norm>({
  name: 'norm',
  loops: ['row'],
  inputs: ['x', 'weight?', 'bias?'],
  outputs: ['y'],
  scalars: ['eps'],
  options: ['centered'],
  print: ({ centered }, args) => `${centered ? 'layerNorm' : 'rmsNorm'}(${args.join(', ')})`,
  layOut: ({ centered, x, weight, bias, axis, eps, dtype }) => ({
    loops: rowLoops(x.shape, axis),
    settings: { centered },
    inputs: { x, weight, bias },
    outputs: { y: blankValue(x.storage.device, dtype, x.shape) },
    scalars: { eps },
  }),
  decompose(norm) {
    const { op, weight, bias, type, dtype } = norm;
    let y = standardized(norm, spellStatistics(norm));
    if (weight) y = y.mul(load(weight).cast(type));
    if (bias) y = y.add(load(bias).cast(type));
    return [evaluate(op, y, dtype)];
  },
});

const runNormStatistics = /* @__PURE__ */ defineFused<NormStatisticsKernel, Norm>({
  name: 'normStatistics',
  loops: ['row'],
  inputs: ['x'],
  outputs: ['scale', 'mean?'],
  scalars: ['eps'],
  options: ['centered'],
  layOut({ centered, x, axis, eps, type }) {
    const perRow = () => blankValue(x.storage.device, type, x.shape.with(axis, 1));
    const outputs = { scale: perRow(), mean: centered ? perRow() : undefined };
    return { loops: rowLoops(x.shape, axis), settings: { centered }, inputs: { x }, outputs, scalars: { eps } };
  },
  decompose: spellStatistics,
});

interface Backward {
  readonly norm: Norm;
  readonly statistics: Statistics;
  readonly cotangent: Value;
}

const runNormGradient = /* @__PURE__ */ defineFused<NormGradientKernel, Backward>({
  name: 'normGradient',
  loops: ['row'],
  inputs: ['x', 'cotangent', 'weight?', 'scale', 'mean?'],
  outputs: ['gradient'],
  options: ['centered'],
  layOut: ({ norm: { centered, x, weight, axis }, statistics: [scale, mean], cotangent }) => ({
    loops: rowLoops(x.shape, axis),
    settings: { centered },
    inputs: { x, cotangent, weight, scale: scale.value, mean: mean?.value },
    outputs: { gradient: blankValue(x.storage.device, x.storage.dtype, x.shape) },
  }),
  decompose({ norm, statistics, cotangent }) {
    const { centered, x, weight, type } = norm;
    const { dtype } = x.storage;
    const g = weight ? load(cotangent).mul(load(weight).cast(type)) : load(cotangent);
    const unit = standardized(norm, statistics);
    const along = unit.mul(load(rowMean(norm, g.mul(unit)).value));
    const rest = (centered ? g.sub(load(rowMean(norm, g).value)) : g).sub(along);
    return [evaluate('grad', rest.mul(load(statistics[0].value)).narrow(dtype), dtype)];
  },
});

function rowMean({ op, x, axis, type }: Norm, term: Term, finish = (mean: Term) => mean): Tensor {
  const epilogue = (sum: Term) => finish(sum.div(parameter(x.shape[axis], type)));
  return evaluateReduction(op, 'sum', term, { axes: [axis], dtype: type, epilogue });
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
