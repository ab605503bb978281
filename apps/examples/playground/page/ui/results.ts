// What the conformance suite and the benchmark share: a choice of backends, a column for each, and an export.
import type { Backend, BackendName } from '../../protocol.js';
import { kept } from '../kept.js';
import { backendLabel, backends } from '../state.js';
import { button, choice, scroller } from './controls.js';
import { type Child, fill, h } from './dom.js';

/** A checkbox for each backend, kept under `key`. `chosen` throws if none is ticked. */
export function backendChoices(key: string, isTickedAtFirst: (backend: Backend) => boolean) {
  const boxes = backends.value.map((backend) => ({
    name: backend.name,
    input: kept(`${key}.${backend.name}`, h('input', { type: 'checkbox', checked: isTickedAtFirst(backend) })),
  }));
  const element = h('fieldset', { class: 'backends' });
  backends.watch((all) => {
    for (const [index, { info }] of all.entries()) {
      boxes[index].input.disabled = !info;
      boxes[index].input.checked &&= info !== undefined;
    }
    fill(
      element,
      h('legend', {}, 'Backends'),
      boxes.map(({ name, input }) => choice(backendLabel(name), input)),
    );
  });
  const chosen = (): BackendName[] => {
    const names = boxes.filter(({ input }) => input.checked).map(({ name }) => name);
    if (names.length === 0) throw new Error('Tick at least one backend.');
    return names;
  };
  return { element, chosen };
}

/** A table with a column for each backend. Its frame lasts, so that a redraw takes neither the focus nor the scrolling. */
export function matrix(caption: string, corner: string) {
  const table = h('table', { class: 'matrix', 'aria-label': caption });
  const draw = (rows: string[], columns: BackendName[], cell: (row: string, backend: BackendName) => Child) => {
    const head = [corner, ...columns.map(backendLabel)].map((name) => h('th', { scope: 'col' }, name));
    const body = rows.map((row) =>
      h(
        'tr',
        {},
        h('th', { scope: 'row' }, row),
        columns.map((backend) => h('td', { 'data-backend': backendLabel(backend) }, cell(row, backend))),
      ),
    );
    fill(table, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body));
  };
  return { element: scroller(caption, table), draw };
}

/** Saves results as JSON, with the browser and the devices that they are from. It is disabled until there are some. */
export function exportButton(name: string, results: () => object): HTMLButtonElement {
  const save = () => {
    const all = { date: new Date(), userAgent: navigator.userAgent, backends: backends.value, ...results() };
    const url = URL.createObjectURL(new Blob([JSON.stringify(all, spellNonFinite, 2)], { type: 'application/json' }));
    h('a', { href: url, download: `tensorloom-${name}.json` }).click();
    URL.revokeObjectURL(url);
  };
  return Object.assign(button('Export JSON', save), { disabled: true });
}

function spellNonFinite(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}
