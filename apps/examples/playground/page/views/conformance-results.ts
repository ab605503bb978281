import type { CaseResult } from '@tensorloom/conformance';
import type { BackendName } from '../../protocol.js';
import { backendLabel } from '../state.js';
import { type Child, h } from '../ui/dom.js';
import { matrix } from '../ui/results.js';

/** What a backend has done of the suite. */
export interface Run {
  backend: BackendName;
  /** False while it runs, and if it was cut short. */
  isComplete: boolean;
  error?: string;
  results: CaseResult[];
}

const MOST_FAILURES_SHOWN = 30;

export function countOf(results: CaseResult[]): Record<CaseResult['status'], number> {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const { status } of results) counts[status]++;
  return counts;
}

/** A row for each group of cases. */
export function resultMatrix(runs: Run[]): Child {
  const groupOf = ({ name }: CaseResult) => name.slice(0, name.indexOf('/'));
  const groups = new Set(runs.flatMap(({ results }) => results.map(groupOf)));
  const cell = (group: string, backend: BackendName) => {
    const all = runs.find((run) => run.backend === backend)?.results ?? [];
    const { passed, failed, skipped } = countOf(all.filter((result) => groupOf(result) === group));
    return [
      failed > 0 && h('span', { class: 'badge bad' }, `✗ ${failed} failed`),
      passed > 0 && h('span', { class: 'badge good' }, `✓ ${passed} passed`),
      skipped > 0 && h('span', { class: 'badge' }, `${skipped} skipped`),
    ];
  };
  const columns = runs.map(({ backend }) => backend);
  return [
    matrix({ caption: 'Conformance results', corner: 'Group' }, [...groups], columns, cell),
    h('p', { class: 'hint' }, 'A case is skipped only if it needs float64 and the backend has none.'),
  ];
}

export function failureList(runs: Run[]): Child {
  const failures = runs.flatMap(({ backend, results }) =>
    results.flatMap(({ name, failure }) => (failure ? [{ backend, name, ...failure }] : [])),
  );
  const items = failures.slice(0, MOST_FAILURES_SHOWN).map(({ backend, name, message, worst }) => {
    const element =
      worst && `. Element [${worst.index.join(', ')}] is ${worst.actual}, but should be ${worst.expected}`;
    return h('li', {}, h('strong', {}, `${backendLabel(backend)}: ${name}`), h('br'), message, element);
  });
  const more = failures.length - items.length;
  return [
    items.length > 0 && [h('h3', {}, 'Failures'), h('ul', { class: 'failures' }, items)],
    more > 0 && h('p', { class: 'hint' }, `The export has these and ${more} more.`),
  ];
}
