import { checkOptions, describe } from '../data/arguments.js';
import { ArgumentError } from '../data/errors.js';
import type { Term } from '../kernel/formula/term.js';
import type { Tensor } from '../tensor/tensor.js';
import { arithmetic, fractional, type TensorLike, widening } from './operands.js';

/** max(x, 0). NaN passes through. */
export function relu(x: TensorLike): Tensor {
  return arithmetic('relu', [x], (x) => x.unless(x.lessEqual(0), 0));
}

/** 1 / (1 + exp(-x)). */
export function sigmoid(x: TensorLike): Tensor {
  return widening(fractional, 'sigmoid', [x], logistic);
}

/** x · sigmoid(x), also called swish. */
export function silu(x: TensorLike): Tensor {
  return fractional('silu', [x], (x) => x.mul(logistic(x)));
}

/** log(1 + exp(x)), without overflow. */
export function softplus(x: TensorLike): Tensor {
  return widening(fractional, 'softplus', [x], softplusOf);
}

export function softplusOf(x: Term): Term {
  const excess = x.abs().neg().exp().apply('log1p');
  return excess.add(x.apply('maximum', 0)).differentiateAs([x], () => [logistic(x)]);
}

/** Options of `gelu`. */
export interface GeluOptions {
  /** `'tanh'` is the approximation that GPT-2 uses. */
  readonly approximate?: 'none' | 'tanh';
}

/** x times the chance that a standard normal value is below x. */
export function gelu(x: TensorLike, options: GeluOptions = {}): Tensor {
  const { approximate = 'none' } = checkOptions('gelu', options, ['approximate']);
  // Both forms avoid the usual 1 + erf and 1 + tanh, which lose every digit for negative x.
  if (approximate === 'none') return fractional('gelu', [x], (x) => x.mul(x.mul(-Math.SQRT1_2).apply('erfc').mul(0.5)));
  if (approximate !== 'tanh')
    throw new ArgumentError(`gelu: approximate is 'none' or 'tanh', not ${describe(approximate)}`);
  return fractional('gelu', [x], (x) => {
    const cubic = x.mul(x.square().mul(0.044715).add(1));
    return x.mul(logistic(cubic.mul(Math.sqrt(8 / Math.PI))));
  });
}

/** x where it is positive, and `slope` · x elsewhere. */
export function leakyRelu(x: TensorLike, slope = 0.01): Tensor {
  return arithmetic('leakyRelu', [x, slope], leaky);
}

/** As `leakyRelu`, with a tensor of slopes that broadcasts against x. */
export function prelu(x: TensorLike, slopes: TensorLike): Tensor {
  return arithmetic('prelu', [x, slopes], leaky);
}

function leaky(x: Term, slope: Term): Term {
  return x.when(x.greater(0), x.mul(slope));
}

function logistic(x: Term): Term {
  return x
    .neg()
    .exp()
    .add(1)
    .reciprocal()
    .differentiateAs([x], (y) => [y.mul(y.like(1).sub(y))]);
}
