import { checkFunction } from '../data/arguments.js';
import { isFloat } from '../data/dtype.js';
import { DTypeError } from '../data/errors.js';
import { eye } from '../ops/create.js';
import { reshape } from '../ops/view.js';
import { scope } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Gradients } from './grad/watch.js';
import { mapTensors } from './program/trees.js';
import { linearize } from './vjp.js';
import { mapExamples } from './vmap.js';

/** The structure of a function's result, with that of its first argument in place of each tensor. */
export type Jacobian<Result, Input> = Result extends Tensor
  ? Gradients<Input>
  : Result extends Map<infer Key, infer Item>
    ? Map<Key, Jacobian<Item, Input>>
    : { [Key in keyof Result]: Jacobian<Result[Key], Input> };

/**
 * Makes a function that gives the derivative of each element of the result of `fn` by each element of its first argument. For a
 * result of shape `[m]` and an argument of shape `[n]`, that is `[m, n]`.
 */
export function jacobian<Input = Tensor, Rest extends unknown[] = Tensor[], Result = Tensor>(
  fn: (input: Input, ...rest: Rest) => Result,
): (input: Input, ...rest: Rest) => Jacobian<Result, Input> {
  return jacobianFor('jacobian', fn);
}

/** As `jacobian`, for second derivatives. For a scalar result and an argument of shape `[n]`, it gives `[n, n]`. */
export function hessian<Input = Tensor, Rest extends unknown[] = Tensor[], Result = Tensor>(
  fn: (input: Input, ...rest: Rest) => Result,
): (input: Input, ...rest: Rest) => Jacobian<Jacobian<Result, Input>, Input> {
  return jacobianFor('hessian', jacobianFor('hessian', fn));
}

function jacobianFor<Input, Rest extends unknown[], Result>(op: string, fn: (input: Input, ...rest: Rest) => Result) {
  checkFunction(op, fn);
  return (input: Input, ...rest: Rest) =>
    scope(() => {
      const [value, pullback] = linearize(op, (seen: Input) => fn(seen, ...rest), [input]);
      // Each row is the pullback of one element of the result, and all rows are one batch.
      const rowsOf = ({ shape, size, dtype, device }: Tensor, output: number) => {
        if (!isFloat(dtype)) throw new DTypeError(`${op}: the function must return floats, not ${dtype}`);
        const rowOf = (unit: Tensor) => pullback(mapTensors(value, (_, index) => (index === output ? unit : null)))[0];
        const rows = mapExamples(op, rowOf, [reshape(eye(size, { dtype, device }), [size, ...shape])]);
        return mapTensors(rows, (each) => reshape(each, [...shape, ...each.shape.slice(1)]));
      };
      return mapTensors(value, rowsOf) as Jacobian<Result, Input>;
    });
}
