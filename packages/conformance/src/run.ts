import { ArgumentError, type BackendPlugin } from '@tensorloom/core';
import { checkOptions, checkProgressOptions, describe, messageOf } from '@tensorloom/core/backend';
import { checkPlugin, checkSeed } from './arguments.js';
import { DEFAULT_TIMEOUT, within } from './harness/deadline.js';
import { type Outcome, Session } from './harness/session.js';
import type { CaseResult, ConformanceReport } from './report.js';
import type { SelectionOptions } from './selection.js';

/** How far a run has come. */
export interface ConformanceProgress {
  readonly done: number;
  readonly total: number;
  /** The case that has just ended. */
  readonly result: CaseResult;
  /** The name of the case that starts now, unless the run is over. */
  readonly next?: string;
}

/** The options of `runConformance`. */
export interface ConformanceOptions extends SelectionOptions {
  /** Stops at the first failure. */
  readonly bail?: boolean;
  /** The milliseconds that a case may take. One that takes longer fails, and ends the run. By default five minutes. */
  readonly timeout?: number;
  readonly onProgress?: (progress: ConformanceProgress) => void;
  /** Ends the run after the current case, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/**
 * Runs the suite on a device of its own, which it starts from `plugin` and disposes of afterwards. Whatever the backend
 * gets wrong is in the report, a failure to start included. It only rejects for bad arguments, or when aborted.
 */
export async function runConformance(
  plugin: BackendPlugin,
  options: ConformanceOptions = {},
): Promise<ConformanceReport> {
  checkPlugin('runConformance', plugin);
  checkOptions('runConformance', options, ['filter', 'seed', 'bail', 'timeout', 'onProgress', 'signal']);
  const { bail, timeout = DEFAULT_TIMEOUT, onProgress, signal } = options;
  if (!(typeof timeout === 'number' && timeout > 0)) {
    throw new ArgumentError(`The timeout must be a number above 0, not ${describe(timeout)}`);
  }
  checkProgressOptions('runConformance', options);
  const seed = checkSeed(options.seed);
  // The cases and PyTorch's answers are most of this package, so they wait until they are wanted.
  const { selectCases } = await import('./selection.js');
  const cases = selectCases(options.filter);
  const names = [...cases.keys()];

  const began = performance.now();
  const session = new Session(plugin, seed);
  const results: CaseResult[] = [];
  let adapter: string | undefined;
  let error: string | undefined;
  const blame = (what: string) => (thrown: unknown) => {
    error ??= `${what}: ${messageOf((thrown as Error | undefined)?.cause ?? thrown)}`;
    return undefined;
  };
  try {
    const device = await within(timeout, session.open()).catch(blame('cannot start'));
    adapter = device?.info.adapter;
    for (const [name, testCase] of device ? cases : []) {
      signal?.throwIfAborted();
      const caseBegan = performance.now();
      let isStuck = false;
      const outcome = await within(timeout, session.run(name, testCase)).catch((late): Outcome => {
        isStuck = true;
        return { status: 'failed', failure: { message: `${messageOf(late)}, so the run ends here`, inputs: [] } };
      });
      const { op, dtype } = testCase;
      const result = { name, op, dtype, ...outcome, milliseconds: performance.now() - caseBegan };
      results.push(result);
      const isCutShort = isStuck || (bail && outcome.status === 'failed');
      const done = results.length;
      onProgress?.({ done, total: cases.size, result, next: isCutShort ? undefined : names[done] });
      if (isCutShort) break;
    }
  } finally {
    await within(timeout, session.close()).catch(blame('cannot be disposed of'));
  }

  const count = (status: CaseResult['status']) => results.filter((result) => result.status === status).length;
  return {
    backend: plugin.name,
    adapter,
    error,
    seed,
    passed: count('passed'),
    failed: count('failed') + (error === undefined ? 0 : 1),
    skipped: count('skipped'),
    results,
    milliseconds: performance.now() - began,
  };
}
