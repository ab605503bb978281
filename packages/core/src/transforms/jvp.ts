import { describe } from '../data/arguments.js';
import { isFloat } from '../data/dtype.js';
import { ArgumentError } from '../data/errors.js';
import { zeros } from '../ops/create.js';
import { cast } from '../ops/unary.js';
import { scope } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Gradients } from './grad/watch.js';
import { call } from './program/call.js';
import { Program } from './program/program.js';
import { counterpartsIn, tensorsIn, withTensors } from './program/trees.js';
import { linearize } from './vjp.js';

/**
 * Calls `fn`, and gives `[value, tangent]`: its result, and how fast that changes as the primals move along the tangents. Both lists
 * have an item for each argument, which is a float tensor, or arrays, objects and Maps of them. A tangent of `null` stands for zero.
 */
export function jvp<Primals extends unknown[] = Tensor[], Result = Tensor>(
  fn: (...primals: Primals) => Result,
  primals: readonly [...Primals],
  tangents: NoInfer<{ readonly [Index in keyof Primals]: Gradients<Primals[Index]> | null }>,
): [Result, Result] {
  if (!Array.isArray(primals)) throw new ArgumentError(`jvp: the primals must be a list, not ${describe(primals)}`);
  const directions = counterpartsIn('jvp: the tangents', tangents, primals, true).map((tangent) => tangent ?? null);
  return scope(() => {
    const [value, pullback] = linearize('jvp', fn, primals as Primals);
    const outputs = tensorsIn(value);
    // The pullback is linear, so its own pullback multiplies by the Jacobian. It is only traced, as nothing needs its results.
    const program = new Program({ op: 'jvp', isMapped: false, parameters: [] }, () => {
      const blanks = outputs.map(({ shape, dtype, device }) => zeros(shape, { dtype, device }));
      const floats = blanks.filter(({ dtype }) => isFloat(dtype));
      const among = (some: Tensor[]) => blanks.map((blank) => some[floats.indexOf(blank)] ?? blank);
      const pull = (cotangents: Tensor[]) => tensorsIn(pullback(withTensors(value, among(cotangents))));
      const [gradients, push] = linearize('jvp', pull, [floats]);
      const cotangents = directions.map((tangent, index) => tangent && cast(tangent, gradients[index].dtype));
      return among(push(cotangents as Tensor[])[0]);
    });
    try {
      return [value, withTensors(value, call(program, []))];
    } finally {
      program.close();
    }
  });
}
