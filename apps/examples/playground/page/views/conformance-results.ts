import type { CaseResult } from '@tensorloom/conformance';
import type { BackendName } from '../../protocol.js';
import { backendLabel } from '../state.js';
import { card, figures } from '../ui/controls.js';
import { type Child, fill, h } from '../ui/dom.js';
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

/** A row for each group of cases, and the failures below. */
export class ResultsPanel {
  readonly #matrix = matrix('Conformance results', 'Group');
  readonly #totals = h('div');
  readonly #failures = h('div');
  readonly element = card(
    this.#totals,
    this.#matrix.element,
    h('p', { class: 'hint' }, 'A case is skipped (–) only if it needs bfloat16 or float64 and the backend has none.'),
    this.#failures,
  );

  show(runs: Run[]): void {
    const groupOf = ({ name }: CaseResult) => name.slice(0, name.indexOf('/'));
    const groups = new Set(runs.flatMap(({ results }) => results.map(groupOf)));
    const cell = (group: string, backend: BackendName) => {
      const all = runs.find((run) => run.backend === backend)?.results ?? [];
      return badges(all.filter((result) => groupOf(result) === group));
    };
    const columns = runs.map(({ backend }) => backend);
    this.element.hidden = groups.size === 0;
    fill(this.#totals, figures(Object.fromEntries(runs.map((run) => [backendLabel(run.backend), totalOf(run)]))));
    this.#matrix.draw([...groups], columns, cell);
    this.#failures.hidden = runs.every(({ results }) => countOf(results).failed === 0);
    fill(this.#failures, failureList(runs));
  }
}

function totalOf({ results, isComplete }: Run): Child {
  return [badges(results), !isComplete && h('span', { class: 'badge' }, 'incomplete')];
}

function badges(results: CaseResult[]): Child {
  const counts = countOf(results);
  const badge = (status: CaseResult['status'], mark: string, look: string) =>
    counts[status] > 0 && h('span', { class: look }, `${mark} ${counts[status]}`, h('span', {}, ` ${status}`));
  return [badge('failed', '✗', 'badge bad'), badge('passed', '✓', 'badge good'), badge('skipped', '–', 'badge')];
}

function failureList(runs: Run[]): Child {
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
    h('h3', {}, 'Failures'),
    h('ul', { class: 'failures' }, items),
    more > 0 && h('p', { class: 'hint' }, `The export has these and ${more} more.`),
  ];
}
