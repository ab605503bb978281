import { ArgumentError } from '@tensorloom/core';
import { allCases } from './cases/index.js';
import type { Case } from './harness/case.js';

/** Which cases run, and on what inputs. */
export interface SelectionOptions {
  /**
   * Runs only the cases whose names, `group/op/dtype/topic`, match. A string matches anywhere in the name, with `*` for
   * any run of characters; a case's whole name selects that case alone. Several filters add up, and one that
   * matches nothing is an error.
   */
  readonly filter?: string | RegExp | readonly (string | RegExp)[];
  /** Chooses the random inputs and op chains. By default 0. */
  readonly seed?: number;
}

/** The cases that the filter selects, by name. */
export function selectCases(filter: SelectionOptions['filter'] = []): Map<string, Case> {
  const cases = allCases();
  const names = [...cases.keys()];
  const selected = new Set(
    [filter].flat().flatMap((each) => {
      if (typeof each === 'string' && cases.has(each)) return [each];
      const pattern = patternOf(each);
      const matches = names.filter((name) => name.search(pattern) >= 0);
      if (matches.length > 0) return matches;
      throw new ArgumentError(`No case matches the filter '${each}'. Names are like 'unary/exp/float32/values'.`);
    }),
  );
  return selected.size === 0 ? cases : new Map([...cases].filter(([name]) => selected.has(name)));
}

function patternOf(filter: string | RegExp): RegExp {
  if (filter instanceof RegExp) return filter;
  if (typeof filter !== 'string') throw new ArgumentError(`A filter is a string or a RegExp, not ${String(filter)}`);
  return new RegExp(filter.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*'));
}
