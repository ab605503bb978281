import { callSynchronously, checkFunction, checkOptions, describe } from '../../data/arguments.js';
import { isFloat } from '../../data/dtype.js';
import { ArgumentError, DTypeError, ShapeError, TraceError } from '../../data/errors.js';
import { formatShape } from '../../data/shape.js';
import { add } from '../../ops/binary.js';
import { zeros } from '../../ops/create.js';
import { scope } from '../../tensor/scope.js';
import type { Value } from '../../tensor/storage.js';
import { standInFor, Tape, withTape } from '../../tensor/tape.js';
import { freshHandles, isTensor, Tensor } from '../../tensor/tensor.js';
import { mapLeaves } from '../../tensor/tree.js';
import { Variable } from '../../tensor/variable.js';
import { backpropagate } from './backward.js';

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

/** The variable that an argument stands in for, so that a `grad` inside knows it too. */
const variablesBehind = /* @__PURE__ */ new WeakMap<Tensor, Variable>();

/**
 * Makes a function that gives `[value, gradients]`: the result of `fn`, and its gradient by the first argument, which is
 * a float tensor or arrays, objects and Maps of them. For a variable there, what `fn` does with it by closure counts too.
 */
export function valueAndGrad<Input = Tensor, Rest extends unknown[] = Tensor[], Result extends Objective = Objective>(
  fn: (input: Input, ...rest: Rest) => Result,
  options: GradOptions = {},
): (input: Input, ...rest: Rest) => [Result, Gradients<Input>] {
  checkFunction('grad', fn);
  const { hasAux = false } = checkOptions('grad', options, ['hasAux']);
  return (input, ...rest) =>
    scope(() => {
      const leaves: { readonly leaf: Tensor; readonly variable?: Variable }[] = [];
      const sources: Value[] = [];
      const watched = mapLeaves(input, (leaf) => {
        if (!isTensor(leaf))
          throw new ArgumentError(`grad: the first argument must hold only tensors, not ${describe(leaf)}`);
        const variable = leaf instanceof Variable ? leaf : variablesBehind.get(leaf);
        const standIn = new Tensor(standInFor(checkFloat(leaf, 'a tensor').value));
        if (variable) variablesBehind.set(standIn, variable);
        leaves.push({ leaf, variable });
        sources.push(standIn.value);
        return standIn;
      });
      // `fn` may use a variable through its parameter, or through a module that it closes over. Both count.
      const variables = leaves.flatMap(({ variable }) => variable ?? []);
      const { result, bySource, byVariable } = differentiate(
        sources,
        variables,
        () => fn(watched as Input, ...rest),
        hasAux,
      );
      const gradients = leaves.map(({ leaf, variable }, index) => {
        const parts = [bySource[index], variable && byVariable.get(variable)].filter((part) => part !== undefined);
        if (parts.length === 0) return zeros(leaf.shape, { dtype: leaf.dtype, device: leaf.device });
        return parts.length === 1 ? new Tensor(parts[0].value) : add(parts[0], parts[1]);
      });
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
 * over. The gradients have the variables' names. One that the loss does not use has none, so an optimizer leaves it alone.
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
  for (const [name, variable] of variables) {
    if (!(variable instanceof Variable))
      throw new ArgumentError(`valueAndGradOf: ${describe(name)} must be a variable, not ${describe(variable)}`);
    checkFloat(variable, describe(name));
  }
  return scope(() => {
    const { result, byVariable } = differentiate([], [...variables.values()], fn, hasAux);
    if (byVariable.size === 0) {
      throw new TraceError(
        'grad: the loss uses no trainable parameter. Run the forward pass inside the function that is differentiated, ' +
          'and see that not all it uses is frozen.',
      );
    }
    const gradients = new Map<string, Tensor>();
    for (const [name, variable] of variables) {
      const gradient = byVariable.get(variable);
      if (gradient) gradients.set(name, new Tensor(gradient.value));
    }
    return [result, gradients];
  });
}

function checkFloat(tensor: Tensor, name: string): Tensor {
  if (isFloat(tensor.dtype)) return tensor;
  throw new DTypeError(`grad: cannot differentiate by ${name} of ${tensor.dtype}`);
}

/**
 * The result of `fn`, and the gradient of its loss by each source and each variable that the loss uses. Both are watched
 * through stand-ins, so that other handles to the same contents stay constants. Call it in a scope.
 */
function differentiate<Result extends Objective>(
  sources: readonly Value[],
  variables: readonly Variable[],
  fn: () => Result,
  hasAux: boolean,
): { result: Result; bySource: (Tensor | undefined)[]; byVariable: Map<Tensor, Tensor> } {
  const watched = [...new Set(variables)].map((variable) => {
    const original = variable.value;
    return { variable, original, source: standInFor(original) };
  });
  const tape = new Tape();
  const all = [...sources, ...watched.map(({ source }) => source)];
  for (const source of all) tape.tracked.add(source);
  try {
    for (const { variable, original, source } of watched) variable.exchange(original, source);
    // The scope frees fn's temporaries before the backward pass; the tape holds those that it needs.
    const result = withTape(tape, () => scope(() => freshHandles(callSynchronously('grad', TraceError, fn))));
    const loss = lossOf(result, hasAux);
    const origins = tape.originsOf([loss.value]);
    const gradients = backpropagate(
      tape,
      loss,
      all.filter((source) => origins.has(source)),
    );
    const byVariable = new Map<Tensor, Tensor>();
    for (const { variable, source } of watched) {
      const gradient = gradients.get(source);
      if (gradient) byVariable.set(variable, gradient);
    }
    return { result, bySource: sources.map((source) => gradients.get(source)), byVariable };
  } finally {
    tape.clear();
    for (const { variable, original, source } of watched) variable.exchange(source, original);
  }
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
