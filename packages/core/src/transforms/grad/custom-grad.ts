import { callSynchronously, checkFunction, describe } from '../../data/arguments.js';
import { isFloat } from '../../data/dtype.js';
import { ArgumentError, ShapeError, TraceError } from '../../data/errors.js';
import { formatShape, sameShape } from '../../data/shape.js';
import { cast } from '../../ops/unary.js';
import { scope, takeUnseenFrom } from '../../tensor/scope.js';
import { commonDevice, type Value, withSurvivors } from '../../tensor/storage.js';
import { activeTapes, isTracked, recordGradient, standInFor, type Tape } from '../../tensor/tape.js';
import { freshHandles, isTensor, Tensor } from '../../tensor/tensor.js';
import { distinctLeaves, entriesOf, isContainer, mapLeaves } from '../../tensor/tree.js';

/** What the function that is given to `customGrad` returns. */
export interface CustomGradient<Result> {
  /** A tensor, or arrays, objects and Maps of them. */
  readonly value: Result;
  /**
   * Gets the cotangent of `value`, and gives a list with the gradient of each argument, or `null` for zero. A tensor alone
   * stands for a list of one.
   */
  backward(cotangent: Result): Tensor | readonly unknown[];
}

const OP = 'customGrad';

/** Makes a function that gives the `value` of `fn`, and that `grad` differentiates by calling its `backward`. */
export function customGrad<Args extends unknown[] = Tensor[], Result = Tensor>(
  fn: (...args: Args) => CustomGradient<Result>,
): (...args: Args) => Result {
  checkFunction(OP, fn);
  return (...args) =>
    scope(() => {
      const tapes = activeTapes();
      if (tapes.length === 0) return freshHandles(callForward(fn, args).value);

      const inputs: Value[] = [];
      const standIns = new Set<Value>();
      const seen = mapLeaves(args, (leaf) => {
        if (!isTensor(leaf)) return leaf;
        inputs.push(leaf.value);
        if (!isTracked(leaf.value)) return leaf;
        // Only an outer `grad` looks inside: it differentiates `backward`, which may use what the forward pass made.
        const standIn = standInFor(leaf.value, tapes.slice(0, -1));
        standIns.add(standIn);
        return new Tensor(standIn);
      }) as Args;
      const starts = tapes.map(({ entries }) => entries.length);
      const custom = callForward(fn, seen);
      const results: Value[] = [];
      const outputs: Value[] = [];
      const value = mapLeaves(custom.value, (leaf) => {
        if (!isTensor(leaf)) return leaf;
        results.push(leaf.value);
        outputs.push({ ...leaf.value });
        return new Tensor(outputs[outputs.length - 1]);
      });
      for (const [index, tape] of tapes.entries()) assertNoOtherSource(results, standIns, tape, starts[index]);

      const [outline, argumentsOutline] = [value, args].map((tree) => mapLeaves(tree, (leaf) => leaf));
      recordGradient({
        inputs,
        outputs,
        saved: visibleValues(seen, inputs, tapes),
        backward: (cotangents) =>
          withSurvivors(() => {
            let next = 0;
            const cotangent = mapLeaves(outline, (leaf) => (isTensor(leaf) ? cotangents[next++] : leaf)) as Result;
            const given = callSynchronously(OP, TraceError, () => custom.backward(cotangent));
            return gradientsOf(argumentsOutline as unknown[], inputs, given);
          }),
      });
      return value as Result;
    });
}

/**
 * There is no telling which tensors `backward` closes over, so all that a scope might free meanwhile are saved. What an
 * earlier call saved on the same tapes is left out, as they unwind from the end; saving it again would take quadratic time.
 */
function visibleValues(args: readonly unknown[], inputs: readonly Value[], tapes: readonly Tape[]): Value[] {
  const holders = tapes.filter(({ tracked }) => inputs.some((input) => tracked.has(input)));
  if (holders.length === 0) return [];
  const unseen = takeUnseenFrom(tapes[0].scopeDepth, holders.map(({ id }) => id).join());
  const visible = [...distinctLeaves(args), ...unseen].filter(isTensor);
  return visible.filter(({ isDisposed }) => !isDisposed).map(({ value }) => value);
}

function callForward<Args extends unknown[], Result>(fn: (...args: Args) => CustomGradient<Result>, args: Args) {
  const custom = callSynchronously(OP, TraceError, () => fn(...args));
  if (typeof custom?.backward !== 'function') {
    throw new ArgumentError(`${OP}: the function must return { value, backward }, but it returned ${describe(custom)}`);
  }
  if (!distinctLeaves(custom.value).some(isTensor)) {
    throw new ArgumentError(`${OP}: value must be a tensor, or hold some, not ${describe(custom.value)}`);
  }
  return custom;
}

/** `backward` speaks only for the arguments, so the gradient of anything else that the results depend on would be lost. */
function assertNoOtherSource(results: readonly Value[], standIns: ReadonlySet<Value>, tape: Tape, start: number): void {
  const other = [...tape.originsOf(results, start)].find((source) => tape.tracked.has(source) && !standIns.has(source));
  if (!other) return;
  throw new TraceError(
    `${OP}: the function closes over a tensor ${formatShape(other.shape)} that grad differentiates by. ` +
      'Pass it as an argument, or use stopGradient.',
  );
}

/** The gradient of each tensor among the arguments, whose values are `inputs`. */
function gradientsOf(args: readonly unknown[], inputs: readonly Value[], given: unknown): (Tensor | undefined)[] {
  const list = isTensor(given) ? [given] : given;
  const holdsFloats = (arg: unknown) => distinctLeaves(arg).some((leaf) => isTensor(leaf) && isFloat(leaf.dtype));
  if (!Array.isArray(list) || list.length > args.length || args.slice(list.length).some(holdsFloats)) {
    const found = Array.isArray(list) ? `a list of ${list.length}` : describe(given);
    throw new ArgumentError(
      `${OP}: backward must return a gradient for each of ${args.length} arguments, not ${found}`,
    );
  }
  const gradients: (Tensor | undefined)[] = [];
  const collect = (arg: unknown, part: unknown, name: string) => {
    if (isTensor(arg)) gradients.push(checkGradient(OP, name, part, inputs[gradients.length]));
    if (!isContainer(arg)) return;
    const isZero = part === null || part === undefined;
    const parts = new Map(isContainer(part) ? entriesOf(part) : []);
    for (const [key, child] of entriesOf(arg)) {
      const childName = `${name}[${describe(key)}]`;
      if (!isZero && !parts.has(key) && holdsFloats(child))
        throw new ArgumentError(`${OP}: backward gave no gradient for ${childName}`);
      collect(child, parts.get(key), childName);
    }
  };
  for (const [index, arg] of args.entries()) collect(arg, list[index], `argument ${index}`);
  return gradients;
}

/** What a user gave as the gradient of `input`, in its dtype. There is none for `null`, or for an input of integers. */
export function checkGradient(op: string, name: string, part: unknown, input: Value): Tensor | undefined {
  const { shape, storage } = input;
  if (part === null || part === undefined || !isFloat(storage.dtype)) return undefined;
  if (!isTensor(part) || !sameShape(part.shape, shape)) {
    const found = isTensor(part) ? formatShape(part.shape) : describe(part);
    throw new ShapeError(`${op}: the gradient of ${name} must have shape ${formatShape(shape)}, not ${found}`);
  }
  commonDevice(op, [input, part.value]);
  return cast(part, storage.dtype);
}
