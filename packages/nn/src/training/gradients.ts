import { ArgumentError, DTypeError, scope, type Tensor, tensor } from '@tensorloom/core';
import { checkEach, describe, isFloat, TENSOR } from '@tensorloom/core/toolkit';

/** Gradients by the name of their parameter, as `Module.valueAndGrad` gives them. */
export type NamedGradients = ReadonlyMap<string, Tensor>;

/** Throws unless `gradients` is a Map of float tensors. */
export function requireGradients(caller: string, gradients: NamedGradients): void {
  if (!(gradients instanceof Map)) {
    throw new ArgumentError(`${caller}: gradients must be a Map from names to tensors, not ${describe(gradients)}`);
  }
  for (const [name, gradient] of gradients) {
    checkEach(caller, TENSOR, { [`the gradient of ${name}`]: gradient });
    if (!isFloat(gradient.dtype)) {
      throw new DTypeError(`${caller}: the gradient of ${name} must be a float, but is ${gradient.dtype}`);
    }
  }
}

/** The dtype in which training computes with `x`. Squares and small steps are lost in float16. */
export function workingType(x: Tensor): 'float32' | 'float64' {
  return x.dtype === 'float64' ? 'float64' : 'float32';
}

/** The Euclidean norm of all the gradients as one vector: a scalar, float32 or wider. */
export function globalNorm(gradients: NamedGradients): Tensor {
  requireGradients('globalNorm', gradients);
  if (gradients.size === 0) return tensor(0);
  return scope(() =>
    [...gradients.values()]
      .map((gradient) => scope(() => gradient.cast(workingType(gradient)).square().sum()))
      .reduce((total, part) => total.add(part))
      .sqrt(),
  );
}

/** The gradients, all scaled down alike if their `globalNorm` is above `maxNorm`, as by PyTorch's `clip_grad_norm_`. */
export function clipByGlobalNorm(gradients: NamedGradients, maxNorm: number): Map<string, Tensor> {
  requireGradients('clipByGlobalNorm', gradients);
  if (typeof maxNorm !== 'number' || !(maxNorm >= 0)) {
    throw new ArgumentError(`clipByGlobalNorm: maxNorm must be a number of at least 0, but is ${describe(maxNorm)}`);
  }
  if (gradients.size === 0) return new Map();
  return scope(() => {
    const factor = globalNorm(gradients).add(1e-6).reciprocal().mul(maxNorm).minimum(1);
    const clip = (gradient: Tensor) => scope(() => gradient.mul(factor).cast(gradient.dtype));
    return new Map([...gradients].map(([name, gradient]) => [name, clip(gradient)]));
  });
}
