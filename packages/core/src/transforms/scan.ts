import { callSynchronously, checkFunction, describe } from '../data/arguments.js';
import { ArgumentError, TraceError } from '../data/errors.js';
import { zeros } from '../ops/create.js';
import { stack } from '../ops/join.js';
import { slice } from '../ops/view.js';
import { scope } from '../tensor/scope.js';
import { isTracked } from '../tensor/tape.js';
import { freshHandles, isTensor, type Tensor } from '../tensor/tensor.js';
import { distinctLeaves } from '../tensor/tree.js';
import { call } from './program/call.js';
import { Program } from './program/program.js';
import { commonLength, counterpartsIn, tensorsIn, withTensors } from './program/trees.js';

/**
 * A loop along axis 0 of `xs`, in which `fn(carry, x)` gives `[carry, y]`. It gives the last carry, and each `y` stacked along a new
 * axis 0. All three may be arrays, objects and Maps of tensors. It calls `fn` once, to trace it, so the carry keeps its shapes and dtypes.
 */
export function scan<Carry = Tensor, X = Tensor, Y = Tensor>(
  fn: (carry: Carry, x: X) => readonly [Carry, Y],
  carry: Carry,
  xs: X,
): [Carry, Y] {
  checkFunction('scan', fn);
  const constant = distinctLeaves([carry, xs]).find((leaf) => !isTensor(leaf) && leaf !== null && leaf !== undefined);
  if (constant !== undefined) {
    throw new ArgumentError(`scan: the carry and xs must hold only tensors, not ${describe(constant)}`);
  }
  const [first, sequences] = [tensorsIn(carry), tensorsIn(xs)];
  const length = commonLength('scan', 'xs', sequences);
  const parameters = [
    // A carry that starts as a constant may come to depend on anything.
    ...first.map((like) => ({ like, shape: like.shape, isTracked: true })),
    ...sequences.map((like) => ({ like, shape: like.shape.slice(1), isTracked: isTracked(like.value) })),
  ];
  return scope(() => {
    let outline!: Y;
    const program = new Program({ op: 'scan', isMapped: false, parameters }, (tensors) => {
      const pair = callSynchronously('scan', TraceError, () => fn(...withTensors([carry, xs] as const, tensors)));
      if (!Array.isArray(pair) || pair.length !== 2) {
        throw new ArgumentError(`scan: the function must return [carry, y], but it returned ${describe(pair)}`);
      }
      outline = pair[1];
      return [...counterpartsIn('scan: the new carry', pair[0], carry), ...tensorsIn(outline)];
    });
    try {
      const [last, ys] = iterate(program, first, sequences, length);
      return [withTensors(carry, last), withTensors(outline, ys)];
    } finally {
      program.close();
    }
  });
}

function iterate(program: Program, first: Tensor[], sequences: Tensor[], length: number): Tensor[][] {
  let carry = freshHandles(first);
  const outputs: Tensor[][] = [];
  for (let index = 0; index < length; index++) {
    const results = scope(() => call(program, [...carry, ...sequences.map((xs) => slice(xs, index))]));
    for (const tensor of carry) tensor.dispose();
    carry = results.splice(0, first.length);
    outputs.push(results);
  }
  const ys = program.results
    .slice(first.length)
    .map(({ shape, storage: { dtype, device } }, index) =>
      length > 0 ? stack(outputs.map((results) => results[index])) : zeros([0, ...shape], { dtype, device }),
    );
  return [carry, ys];
}
