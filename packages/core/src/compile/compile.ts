import { callSynchronously, checkFunction } from '../arguments.js';
import { isDifferentiating } from '../autograd/tape.js';
import { peekDefaultDevice } from '../backend/registry.js';
import { denseLayout, isContiguous } from '../data/layout.js';
import { DisposedError, TraceError } from '../errors.js';
import { copy } from '../ops/evaluate.js';
import { Scope, scope } from '../tensor/scope.js';
import { type Storage, type Value, viewOf } from '../tensor/storage.js';
import { freshHandles, isTensor, Tensor } from '../tensor/tensor.js';
import { mapLeaves } from '../tensor/tree.js';
import { Plan } from './plan.js';
import { isInput, signatureOf } from './signature.js';
import { activeTrace, Trace, withTrace } from './trace.js';

/** A function made by `compile`. */
export interface Compiled<Args extends unknown[], Result> extends Disposable {
  (...args: Args): Result;
  /** Lets go of its plans and of the tensors that it closed over. */
  dispose(): void;
}

/** Marks the place of a tensor in a traced function's result. */
const RESULT = Symbol('result');

interface Specialization {
  readonly key: string;
  readonly plan: Plan;
  /** The result, with `RESULT` for each tensor. */
  readonly outline: unknown;
}

const MAX_PLANS = 64;

/**
 * Traces `fn` once for each signature of its arguments, fuses its kernels, and replays the plan at later calls.
 * Tensors in the arguments are inputs, and any other argument is part of the signature. Variables are read and written
 * at each call. Tensors that `fn` closes over are held until `dispose()`, and other values are frozen at the trace.
 */
export function compile<Args extends unknown[], Result>(fn: (...args: Args) => Result): Compiled<Args, Result> {
  checkFunction('compile', fn);
  /** The most recently used first. */
  const specializations: Specialization[] = [];
  let disposed = false;

  /** The user may have disposed of a tensor that `fn` closes over. A plan still holds it, so `fn` may go on using it. */
  const callWithConstants = (args: Args): Result => {
    const constants = specializations.flatMap(({ plan }) => [...plan.constants]);
    for (const constant of constants) constant.pins++;
    try {
      return freshHandles(callSynchronously('compile', TraceError, () => fn(...args)));
    } finally {
      for (const constant of constants) constant.pins--;
    }
  };

  const specializationFor = (key: string, args: Args): Specialization => {
    const index = specializations.findIndex((each) => each.key === key && each.plan.isCurrent());
    const found = index < 0 ? specialize(key, args, callWithConstants) : specializations.splice(index, 1)[0];
    if (specializations.unshift(found) > MAX_PLANS) specializations.pop()?.plan.dispose();
    return found;
  };

  const call = (...args: Args): Result => {
    if (disposed) throw new DisposedError('A compiled function was called after it was disposed');
    // The transform around it must see each op: to differentiate it, or to fuse it with its own.
    if (activeTrace() || isDifferentiating()) return scope(() => callWithConstants(args));
    const { key, inputs } = signatureOf(args);
    return scope(() => {
      const storages = inputs.map(ownStorageOf);
      const { plan, outline } = specializationFor(key, args);
      return plan.run(storages, (results) => {
        let next = 0;
        return mapLeaves(outline, (leaf) => (leaf === RESULT ? new Tensor(results[next++]) : leaf)) as Result;
      });
    });
  };
  const dispose = () => {
    disposed = true;
    for (const { plan } of specializations.splice(0)) plan.dispose();
  };
  return Object.assign(call, { dispose, [Symbol.dispose]: dispose });
}

/** Storage that holds the tensor's elements in order and nothing else, as its placeholder did in the trace. */
function ownStorageOf({ value, size }: Tensor): Storage {
  return (isContiguous(value) && value.storage.length === size ? value : copy(value).value).storage;
}

function specialize<Args extends unknown[]>(key: string, args: Args, fn: (args: Args) => unknown): Specialization {
  const trace = new Trace();
  const device = peekDefaultDevice();
  trace.guards.push(() => peekDefaultDevice() === device);
  const parameters: Storage[] = [];
  const standIn = (input: Tensor) => {
    const storage = trace.placeholder(input.value.storage, input.size);
    parameters.push(storage);
    return new Tensor(viewOf(storage, denseLayout(input.shape)));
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
    return { key, plan: new Plan(trace, parameters, results), outline };
  } finally {
    temporaries.dispose();
    trace.close();
  }
}
