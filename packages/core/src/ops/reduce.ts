import { checkNumber, checkOptions } from '../data/arguments.js';
import { arithmeticTypeOf, type DType, floatDTypeOf, scalarTypeOf, sumDTypeOf } from '../data/dtype.js';
import { type Axes, resolveAxes, type Shape, sizeOf } from '../data/shape.js';
import { load, parameter, type Term } from '../kernel/formula/term.js';
import type { Reduction } from '../kernel/kernel.js';
import { keptShape } from '../tensor/launch-formula.js';
import { rangeDTypeOf } from '../tensor/precision.js';
import { scope } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { evaluateReduction } from './evaluate.js';
import { stopGradient } from './view.js';

/** Options of every reduction. */
export interface ReduceOptions {
  /** Keeps each reduced axis, with length 1. */
  readonly keepDims?: boolean;
}

/** Options of `variance` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** Taken off the count before dividing: 0, the default, for a population and 1 for a sample. */
  readonly correction?: number;
}

/** The checked arguments of a reduction. */
class Reducer {
  readonly op: string;
  readonly x: Tensor;
  readonly axes: readonly number[];
  readonly count: number;
  readonly #resultShape: Shape;

  constructor(op: string, x: Tensor, axis: Axes | undefined, options: ReduceOptions) {
    const { keepDims } = checkOptions(op, options, ['keepDims']);
    const { shape } = checkTensor(op, x).value;
    const axes = resolveAxes(op, axis, shape).sort((a, b) => a - b);
    this.op = op;
    this.x = x;
    this.axes = axes;
    this.count = sizeOf(axes.map((each) => shape[each]));
    this.#resultShape = keepDims ? keptShape(shape, axes) : shape.filter((_, each) => !axes.includes(each));
  }

  get element(): Term {
    return load(this.x.value).cast(arithmeticTypeOf(this.x.dtype));
  }

  get floatElement(): Term {
    return load(this.x.value).cast(scalarTypeOf(floatDTypeOf(this.x.dtype)));
  }

  /** The op's result. */
  finish(reduction: Reduction, term: Term, dtype: DType, epilogue = (reduced: Term) => reduced.narrow(dtype)): Tensor {
    const { op, axes } = this;
    const stored = reduction === 'sum' || reduction === 'prod' ? rangeDTypeOf(dtype) : dtype;
    return evaluateReduction(op, reduction, term, { axes, dtype: stored, epilogue, resultShape: this.#resultShape });
  }

  /** A statistic on the way to the result: unrounded, and shaped to broadcast against x. */
  statistic(reduction: Reduction, term: Term, epilogue?: (reduced: Term) => Term): Tensor {
    return evaluateReduction(this.op, reduction, term, { axes: this.axes, dtype: term.type, epilogue });
  }
}

/** The sum. Bools and bytes give int32. */
export function sum(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('sum', x, axis, options);
  return reducer.finish('sum', reducer.element, sumDTypeOf(x.dtype));
}

/** The average. Integers give float32, and no elements give NaN. */
export function mean(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('mean', x, axis, options);
  return reducer.finish('sum', reducer.floatElement, floatDTypeOf(x.dtype), dividedBy(reducer.count));
}

/** The product. */
export function prod(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('prod', x, axis, options);
  return reducer.finish('prod', reducer.element, x.dtype);
}

/** The largest element, or NaN if there is one. Ties share the gradient evenly. */
export function max(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('max', x, axis, options);
  return reducer.finish('max', reducer.element, x.dtype);
}

/** The smallest element, or NaN if there is one. Ties share the gradient evenly. */
export function min(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('min', x, axis, options);
  return reducer.finish('min', reducer.element, x.dtype);
}

/** The index of the first largest element, or of the first NaN. Over several axes it is their row-major index. */
export function argMax(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('argMax', x, axis, options);
  return reducer.finish('argMax', reducer.element, 'int32');
}

/** The index of the first smallest element, or of the first NaN. Over several axes it is their row-major index. */
export function argMin(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('argMin', x, axis, options);
  return reducer.finish('argMin', reducer.element, 'int32');
}

/** Whether no element is zero. */
export function all(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('all', x, axis, options);
  return reducer.finish('prod', reducer.element.cast('bool').cast('int32'), 'bool');
}

/** Whether some element is not zero. */
export function any(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('any', x, axis, options);
  return reducer.finish('sum', reducer.element.cast('bool').cast('int32'), 'bool');
}

/** Whether some element is NaN or infinite. */
export function hasNonFinite(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('hasNonFinite', x, axis, options);
  return reducer.finish('sum', reducer.floatElement.isFinite().not().cast('int32'), 'bool');
}

/** log(sum(exp(x))), without overflow. */
export function logSumExp(x: Tensor, axis?: Axes, options: ReduceOptions = {}): Tensor {
  const reducer = new Reducer('logSumExp', x, axis, options);
  const element = reducer.floatElement;
  const dtype = floatDTypeOf(x.dtype);
  if (reducer.count === 0) return reducer.finish('sum', element, dtype, (reduced) => reduced.log());
  return scope(() => {
    const constantElement = load(stopGradient(x).value).cast(element.type);
    const shift = load(
      reducer.statistic('max', constantElement, (largest) => largest.when(largest.isFinite(), 0)).value,
    );
    return reducer.finish('sum', element.sub(shift).exp(), dtype, (reduced) => reduced.log().add(shift));
  });
}

/** The mean squared distance from the mean. */
export function variance(x: Tensor, axis?: Axes, options: VarianceOptions = {}): Tensor {
  return spread('variance', x, axis, options, (value) => value);
}

/** The standard deviation: the square root of `variance`. */
export function std(x: Tensor, axis?: Axes, options: VarianceOptions = {}): Tensor {
  // As in PyTorch, equal values get a gradient of zero, not NaN.
  const slope = (root: Term) => [root.like(0.5).div(root).unless(root.equal(0), 0)];
  return spread('std', x, axis, options, (value) => value.sqrt().differentiateAs([value], slope));
}

/** Two passes, since the one-pass formula cancels when the mean is far from zero. */
function spread(op: string, x: Tensor, axis: Axes | undefined, options: VarianceOptions, finish: (v: Term) => Term) {
  const { correction = 0, keepDims } = checkOptions(op, options, ['correction', 'keepDims']);
  const reducer = new Reducer(op, x, axis, { keepDims });
  const freedom = Math.max(0, reducer.count - checkNumber(op, 'correction', correction));
  const element = reducer.floatElement;
  return scope(() => {
    const centre = load(reducer.statistic('sum', element, dividedBy(reducer.count)).value);
    const squares = element.sub(centre).square();
    return reducer.finish('sum', squares, floatDTypeOf(x.dtype), (reduced) => finish(dividedBy(freedom)(reduced)));
  });
}

function dividedBy(count: number): (reduced: Term) => Term {
  return (reduced) => reduced.div(parameter(count, reduced.type));
}
