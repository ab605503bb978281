import { describe } from '../data/arguments.js';
import { ArgumentError } from '../data/errors.js';
import { range, sizeOf } from '../data/shape.js';
import { accumulator, load, parameter, type Term } from '../kernel/formula/term.js';
import { enclose } from '../tensor/coverage.js';
import { codeOf, Flag, firstFailure, scalarIn } from '../tensor/flag.js';
import { launchMap, launchReduce } from '../tensor/launch-formula.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { activeTrace } from '../tensor/tracing.js';
import { Verdict } from '../tensor/verdict.js';
import { targetOf } from './evaluate.js';
import { truthOf } from './operands.js';

/**
 * An assertion on the device, which needs no wait. If `condition` holds a false, what the enclosing compiled call or scope
 * made or wrote rejects its reads with a `CheckError` that has this message, and so does all that is derived from it.
 * Outside both, the device's next read rejects.
 */
export function check(condition: Tensor, message: string): void {
  checkTensor('check', condition);
  if (typeof message !== 'string')
    throw new ArgumentError(`check: the message must be a string, not ${describe(message)}`);
  checkFormula(truthOf('check', condition), message);
}

/** `check` of a formula, in one kernel. An op calls it inside its own scope, so that it covers the op's results. */
export function checkFormula(condition: Term, message: string): void {
  const { device, shape } = targetOf('check', condition, 'int32', {});
  if (sizeOf(shape) === 0) return;
  const trace = activeTrace();
  // A compiled call has one flag, which each of its checks passes on.
  const earlier = trace?.checks.flags.get(device);
  const codeUnless = (holds: Term) => {
    const code = parameter(codeOf(message), 'int32').unless(holds, 0);
    return earlier ? firstFailure(load(scalarIn(earlier)), code) : code;
  };
  const target = { device, shape, dtype: 'int32' } as const;
  // Checks of single values are element-wise, so a compiled function runs many of them in one kernel.
  const { storage } =
    sizeOf(shape) === 1
      ? launchMap(codeUnless(condition), target)
      : launchReduce({
          ...target,
          reduction: 'prod',
          axes: range(shape.length),
          prologue: condition.cast('int32'),
          epilogue: codeUnless(accumulator('int32').cast('bool')),
        });
  if (trace) {
    trace.checks.add(storage, message);
    return;
  }
  // A condition that comes from failed work proves nothing, so its verdict counts too.
  const verdict = Verdict.union(storage.verdict, new Verdict([new Flag(storage, new Set([message]))])) as Verdict;
  verdict.retain();
  storage.verdict = undefined;
  try {
    enclose(verdict);
  } finally {
    verdict.release();
  }
}
