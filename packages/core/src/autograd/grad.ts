import { callSynchronously, checkFunction, checkOptions, describe } from '../arguments.js';
import { isFloat } from '../data/dtype.js';
import { formatShape } from '../data/shape.js';
import { ArgumentError, DTypeError, ShapeError, TraceError } from '../errors.js';
import { scope } from '../tensor/scope.js';
import type { Value } from '../tensor/storage.js';
import { freshHandles, isTensor, Tensor } from '../tensor/tensor.js';
import { mapLeaves } from '../tensor/tree.js';
import { Variable } from '../tensor/variable.js';
import { backpropagate } from './backward.js';
import { standInFor, Tape, withTape } from './tape.js';

/** Options of `grad`, `valueAndGrad` and `valueAndGradOf`. */
export interface GradOptions {
  /** The function returns `[loss, extra]`, and only the loss is differentiated. */
  readonly hasAux?: boolean;
}

/** A tensor for each tensor of `Tree`, in the same arrays, objects and Maps. */
export type Gradients<Tree> = Tree extends Tensor
  ? Tensor
  : Tree extends Map<infer Key, infer Item>
    ? Map<Key, Gradients<Item>>
    : { [Key in keyof Tree]: Gradients<Tree[Key]> };

/** What a differentiated function returns: a float tensor with one element, or with `hasAux` a pair that starts with one. */
export type Objective = Tensor | readonly [Tensor, unknown];

/**
 * Makes a function that gives `[value, gradients]`: the result of `fn`, and its gradient by the first argument, which is
 * a float tensor or arrays, objects and Maps of them.
 */
export function valueAndGrad<Input = Tensor, Rest extends unknown[] = Tensor[], Result extends Objective = Objective>(
  fn: (input: Input, ...rest: Rest) => Result,
  options: GradOptions = {},
): (input: Input, ...rest: Rest) => [Result, Gradients<Input>] {
  checkFunction('grad', fn);
  const { hasAux = false } = checkOptions('grad', options, ['hasAux']);
  return (input, ...rest) =>
    scope(() => {
      const sources: Value[] = [];
      const watched = mapLeaves(input, (leaf) => {
        if (!isTensor(leaf))
          throw new ArgumentError(`grad: the first argument must hold only tensors, not ${describe(leaf)}`);
        const source = sourceFor(leaf, 'a tensor');
        sources.push(source);
        return new Tensor(source);
      });
      const [result, gradients] = differentiate(sources, () => fn(watched as Input, ...rest), hasAux);
      let next = 0;
      return [result, mapLeaves(input, () => gradients[next++]) as Gradients<Input>];
    });
}

/** As `valueAndGrad`, giving only the gradients. */
export function grad<Input = Tensor, Rest extends unknown[] = Tensor[]>(
  fn: (input: Input, ...rest: Rest) => Objective,
  options: GradOptions = {},
): (input: Input, ...rest: Rest) => Gradients<Input> {
  const both = valueAndGrad(fn, options);
  return (input, ...rest) => scope(() => both(input, ...rest)[1]);
}

/**
 * Calls `fn`, and gives `[value, gradients]`: its result, and its gradient by each of the variables, which it closes
 * over. The gradients have the variables' names, and are zeros for those that the loss does not depend on.
 */
export function valueAndGradOf<Result extends Objective>(
  variables: ReadonlyMap<string, Variable>,
  fn: () => Result,
  options: GradOptions = {},
): [Result, Map<string, Tensor>] {
  checkFunction('valueAndGradOf', fn);
  const { hasAux = false } = checkOptions('valueAndGradOf', options, ['hasAux']);
  if (!(variables instanceof Map))
    throw new ArgumentError(`valueAndGradOf: expected a Map of variables, not ${describe(variables)}`);
  // One variable may have several names.
  const watched = new Map<Variable, { original: Value; source: Value }>();
  try {
    const sources = Array.from(variables, ([name, variable]) => {
      if (!(variable instanceof Variable))
        throw new ArgumentError(`valueAndGradOf: ${describe(name)} must be a variable, not ${describe(variable)}`);
      if (watched.has(variable)) return variable.value;
      const [original, source] = [variable.value, sourceFor(variable, describe(name))];
      watched.set(variable, { original, source });
      variable.exchange(original, source);
      return source;
    });
    const [result, gradients] = differentiate(sources, fn, hasAux);
    return [result, new Map(Array.from(variables.keys(), (name, index) => [name, gradients[index]]))];
  } finally {
    for (const [variable, { original, source }] of watched) variable.exchange(source, original);
  }
}

/** A stand-in for the tensor, so that other handles to the same contents stay constants. */
function sourceFor({ value, dtype }: Tensor, name: string): Value {
  if (!isFloat(dtype)) throw new DTypeError(`grad: cannot differentiate by ${name} of ${dtype}`);
  return standInFor(value);
}

/** The result of `fn`, and the gradient of its loss by each source. */
function differentiate<Result extends Objective>(
  sources: readonly Value[],
  fn: () => Result,
  hasAux: boolean,
): [Result, Tensor[]] {
  return scope(() => {
    const tape = new Tape();
    for (const source of sources) tape.tracked.add(source);
    try {
      // The scope frees fn's temporaries before the backward pass; the tape holds those that it needs.
      const result = withTape(tape, () => scope(() => freshHandles(callSynchronously('grad', TraceError, fn))));
      return [result, backpropagate(tape, lossOf(result, hasAux), sources)];
    } finally {
      tape.clear();
    }
  });
}

function lossOf(result: Objective, hasAux: boolean): Tensor {
  const loss: unknown = hasAux && Array.isArray(result) ? result[0] : result;
  if (!isTensor(loss) || hasAux !== Array.isArray(result)) {
    const wanted = hasAux ? '[loss, extra]' : 'a tensor, or [loss, extra] with { hasAux: true }';
    throw new ArgumentError(`grad: the function must return ${wanted}, but it returned ${describe(result)}`);
  }
  if (loss.size !== 1) {
    throw new ShapeError(
      `grad: the loss must have one element, not shape ${formatShape(loss.shape)}; take its sum or mean`,
    );
  }
  if (!isFloat(loss.dtype)) throw new DTypeError(`grad: the loss must be a float, not ${loss.dtype}`);
  return loss;
}
