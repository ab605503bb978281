import { type Device, DTypeError, rand, scope, type Tensor, type Variable, variable, zeros } from '@tensorloom/core';
import { refuseOptions } from '../arguments.js';

/** The options that every layer takes. */
export interface LayerOptions {
  /** Default: `'float32'`. */
  dtype?: 'float16' | 'float32' | 'float64';
  /** Default: the default device. */
  device?: Device;
  /** `false` makes all parameters zeros that take no memory, for when `loadStateDict` comes next. Default: `true`. */
  initialize?: boolean;
}

type Initializer = (shape: number[], options: Pick<LayerOptions, 'dtype' | 'device'>) => Tensor;

/** Checks a layer's remaining options, and gives the function that makes its parameters. */
export function parameterMaker(layer: string, options: LayerOptions) {
  const { dtype = 'float32', device, initialize = true, ...unknown } = options;
  refuseOptions(layer, unknown);
  if (!dtype.startsWith('float')) throw new DTypeError(`${layer}: parameters must be floats, but dtype is ${dtype}`);
  return (shape: number[], initializer: Initializer): Variable =>
    scope(() =>
      variable(initialize ? initializer(shape, { dtype, device }) : zeros([], { dtype, device }).broadcastTo(shape)),
    );
}

/** Uniform between `-bound` and `bound`. */
export function uniform(bound: number): Initializer {
  return (shape, { dtype = 'float32', device }) =>
    rand(shape, { device })
      .mul(2 * bound)
      .sub(bound)
      .cast(dtype);
}
