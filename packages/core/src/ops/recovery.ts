import { load, type Term } from '../kernel/formula/term.js';
import { LONG_AGO } from '../tensor/clock.js';
import { heedScopes } from '../tensor/coverage.js';
import { mergedStorage, scalarIn } from '../tensor/flag.js';
import { launchMap } from '../tensor/launch-formula.js';
import type { Storage, Value } from '../tensor/storage.js';
import { Tensor } from '../tensor/tensor.js';
import { activeTrace } from '../tensor/tracing.js';
import { moveToCopy, type Variable } from '../tensor/variable.js';
import { Verdict, verdictOf } from '../tensor/verdict.js';
import type { Trace } from '../transforms/compile/trace.js';
import { where } from './binary.js';

// For state that must outlive failed work, such as weights and caches. None of this waits for the device.

/** Bool scalar: whether a check has failed behind one of `tensors`, or so far in the enclosing compiled call and scopes. */
export function hasFailed(tensors: readonly Tensor[]): Tensor {
  const storages = tensors.map(({ value }) => value.storage);
  const { device } = storages[0];
  const trace = activeTrace();
  const anyOf = (flags: readonly Storage[]) => {
    const failures = flags.map((flag): Term => load(scalarIn(flag)).cast('bool'));
    const failed = failures.reduce((a, b) => a.or(b));
    return new Tensor(launchMap(failed, { device, dtype: 'bool', shape: [] }));
  };
  if (trace) {
    const answer = anyOf(trace.checks.probe(device, storages));
    trace.lineage.derive(answer.value.storage, []);
    return answer;
  }
  const flag = mergedStorage(device, Verdict.union(verdictOf(storages), heedScopes())?.flagsOn(device) ?? []).retain();
  try {
    return anyOf([flag]);
  } finally {
    flag.release();
  }
}

/**
 * Gives the variable `value`, or `fallback` if `isFailed`, which must include `hasFailed` of what `value` comes from.
 * Either way the variable stays readable. A compiled call that fails further on leaves it with `fallback` too.
 */
export function assignUnless(variable: Variable, isFailed: Tensor, value: Tensor, fallback: Tensor = variable): void {
  const spare = fallback.value;
  const chosen = where(isFailed, fallback, value);
  inheritVerdict(chosen.value, spare);
  chosen.value.storage.birth = LONG_AGO;
  variable.replace(chosen.value);
  activeTrace()?.checks.spare(variable, chosen.value, spare);
  chosen.dispose();
}

/** At the end of a trace: extends each `assignUnless` over the checks and the writes that came after it. */
export function extendFallbacks({ checks }: Trace): void {
  const outdated = checks.outdatedFallbacks();
  for (const device of new Set(outdated.map(({ variable }) => variable.device))) {
    const here = outdated.filter(({ variable }) => variable.device === device);
    const isFailed = hasFailed(here.map(({ variable }) => variable));
    for (const { variable, fallback } of here) assignUnless(variable, isFailed, variable, new Tensor(fallback));
  }
}

/** Makes a variable readable again. The caller knows that what failed work left in it no longer matters. */
export function pardon(variable: Variable): void {
  const trace = activeTrace();
  if (trace) {
    trace.lineage.derive(variable.value.storage, []);
    trace.checks.pardoned.add(variable);
  } else if (variable.value.storage.verdict) {
    // Other handles to the same storage must go on failing.
    if (variable.value.storage.references > 1) moveToCopy(variable);
    variable.value.storage.verdict = undefined;
  }
}

/** Has new storage, which nothing else has seen, fail exactly when `source` does. */
export function inheritVerdict({ storage }: Value, source: Value): void {
  const trace = activeTrace();
  if (trace) trace.lineage.derive(storage, [source.storage]);
  else storage.verdict = source.storage.verdict;
}
