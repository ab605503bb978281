import { callSynchronously, checkEach, checkFunction, checkOptions, describe, oneOf } from '../../data/arguments.js';
import { isFloat, scalarTypeOf } from '../../data/dtype.js';
import { ArgumentError, DTypeError, ShapeError, TraceError } from '../../data/errors.js';
import { formatShape } from '../../data/shape.js';
import { add } from '../../ops/binary.js';
import { zeros } from '../../ops/create.js';
import { isMixed, widelyDifferentiated, withMixed } from '../../tensor/precision.js';
import { scope } from '../../tensor/scope.js';
import type { Value } from '../../tensor/storage.js';
import { standInFor, Tape, withTape } from '../../tensor/tape.js';
import { freshHandles, isTensor, Tensor } from '../../tensor/tensor.js';
import { mapLeaves } from '../../tensor/tree.js';
import { Variable } from '../../tensor/variable.js';
import { backpropagate } from './backward.js';
import { LossScale } from './loss-scale.js';

/** Options of `grad`, `valueAndGrad` and `valueAndGradOf`. */
export interface GradOptions {
  /** The function returns `[loss, extra]`, and only the loss is differentiated. */
  readonly hasAux?: boolean;
  /**
   * `'mixed'` runs products, convolutions and attention in float16, in both directions, and scales the loss so that small
   * gradients survive that. `'scaled'` only scales the loss. Both give gradients in float32 or wider. `'plain'` does neither,
   * and is the default, but for a module with float16 parameters and an optimizer, whose default is `'scaled'`.
   */
  readonly precision?: 'mixed' | 'scaled' | 'plain';
}

function checkGradOptions(op: string, options: GradOptions): Required<GradOptions> {
  const { hasAux = false, precision = 'plain' } = checkOptions(op, options, ['hasAux', 'precision']);
  checkEach(op, oneOf(['mixed', 'scaled', 'plain']), { precision });
  return { hasAux, precision };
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
  const settings = checkGradOptions('grad', options);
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
        settings,
      );
      const gradients = leaves.map(({ leaf, variable }, index) => {
        const parts = [bySource[index], variable && byVariable.get(variable)].filter((part) => part !== undefined);
        const dtype = settings.precision === 'plain' ? leaf.dtype : scalarTypeOf(leaf.dtype);
        if (parts.length === 0) return zeros(leaf.shape, { dtype, device: leaf.device });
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
  const settings = checkGradOptions('valueAndGradOf', options);
  if (!(variables instanceof Map))
    throw new ArgumentError(`valueAndGradOf: expected a Map of variables, not ${describe(variables)}`);
  for (const [name, variable] of variables) {
    if (!(variable instanceof Variable))
      throw new ArgumentError(`valueAndGradOf: ${describe(name)} must be a variable, not ${describe(variable)}`);
    checkFloat(variable, describe(name));
  }
  return scope(() => {
    const { result, byVariable } = differentiate([], [...variables.values()], fn, settings);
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
  { hasAux, precision }: Required<GradOptions>,
): { result: Result; bySource: (Tensor | undefined)[]; byVariable: Map<Tensor, Tensor> } {
  const watched = [...new Set(variables)].map((variable) => {
    const original = variable.value;
    return { variable, original, source: standInFor(original) };
  });
  const tape = new Tape();
  const all = [...sources, ...watched.map(({ source }) => source)];
  for (const source of all) tape.tracked.add(source);
  const isScaled = precision !== 'plain';
  const widened = all
    .map(({ storage }) => storage)
    .filter((storage) => isScaled && storage.dtype === 'float16' && !widelyDifferentiated.has(storage));
  try {
    for (const storage of widened) widelyDifferentiated.add(storage);
    for (const { variable, original, source } of watched) variable.exchange(original, source);
    // The scope frees fn's temporaries before the backward pass; the tape holds those that it needs.
    const forward = () => scope(() => freshHandles(callSynchronously('grad', TraceError, fn)));
    const result = withMixed(precision === 'mixed' || isMixed(), () => withTape(tape, forward));
    const loss = lossOf(result, hasAux);
    const origins = tape.originsOf([loss.value]);
    const used = all.filter((source) => origins.has(source));
    // The rules of the backward pass keep to the dtypes that the forward pass chose.
    const gradients = withMixed(false, () =>
      isScaled ? backpropagateScaled(tape, loss, used, variables) : backpropagate(tape, loss, used),
    );
    const byVariable = new Map<Tensor, Tensor>();
    for (const { variable, source } of watched) {
      const gradient = gradients.get(source);
      if (gradient) byVariable.set(variable, gradient);
    }
    return { result, bySource: sources.map((source) => gradients.get(source)), byVariable };
  } finally {
    tape.clear();
    for (const storage of widened) widelyDifferentiated.delete(storage);
    for (const { variable, original, source } of watched) variable.exchange(source, original);
  }
}

function backpropagateScaled(tape: Tape, loss: Tensor, sources: readonly Value[], variables: readonly Variable[]) {
  const scale = new LossScale(loss, variables);
  const gradients = backpropagate(tape, loss, sources, scale.factor);
  for (const [source, scaled] of gradients) {
    gradients.set(source, scale.unscale(scaled));
    scaled.dispose();
  }
  scale.adapt([...gradients.values()]);
  return gradients;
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
