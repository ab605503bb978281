import { peekDefaultDevice } from '../backend/registry.js';
import { distinctShape } from '../data/layout.js';
import { sizeOf } from '../data/shape.js';
import { Scope } from '../tensor/scope.js';
import { type Value, viewOf } from '../tensor/storage.js';
import { isTensor, Tensor } from '../tensor/tensor.js';
import { mapLeaves } from '../tensor/tree.js';
import { fieldGuards } from './fields.js';
import { inputLayoutOf } from './inputs.js';
import { Plan } from './plan.js';
import { isInput, type Signature } from './signature.js';
import { Trace, withTrace } from './trace.js';

/** Marks the place of a tensor in a traced function's result. */
const RESULT = Symbol('result');

/** A function, as traced for one signature. */
export interface Specialization {
  readonly signature: Signature;
  readonly plan: Plan;
  /** The result, with `RESULT` for each tensor. */
  readonly outline: unknown;
}

/** Runs `fn` on stand-ins for the inputs among `args`, and plans what it did. */
export function specialize<Args extends unknown[]>(
  signature: Signature,
  args: Args,
  fn: (args: Args) => unknown,
): Specialization {
  const trace = new Trace();
  const device = peekDefaultDevice();
  trace.guards.push({
    holds: () => peekDefaultDevice() === device,
    subject: 'the default device',
    remedy: 'Start a device once, and keep it.',
  });
  const parameters: Value[] = [];
  const standIn = (input: Tensor) => {
    const layout = inputLayoutOf(input.value);
    const value = viewOf(trace.placeholder(input.value.storage, sizeOf(distinctShape(layout))), layout);
    parameters.push(value);
    return new Tensor(value);
  };
  const results: Value[] = [];
  const mark = ({ value }: Tensor) => {
    trace.hold(value.storage);
    results.push(value);
    return RESULT;
  };

  const temporaries = new Scope();
  try {
    const outline = withTrace(trace, () =>
      temporaries.run(() => {
        const result = fn(mapLeaves(args, (leaf) => (isInput(leaf) ? standIn(leaf) : leaf)) as Args);
        return mapLeaves(result, (leaf) => (isTensor(leaf) ? mark(leaf) : leaf));
      }),
    );
    for (const guard of fieldGuards(args, trace)) trace.guards.push(guard);
    return { signature, plan: new Plan(trace, parameters, results), outline };
  } finally {
    temporaries.dispose();
    trace.close();
  }
}

/** What the function returned, with the results of a call in place of the traced ones. */
export function fillOutline(outline: unknown, results: readonly Tensor[]): unknown {
  let next = 0;
  return mapLeaves(outline, (leaf) => (leaf === RESULT ? results[next++] : leaf));
}
