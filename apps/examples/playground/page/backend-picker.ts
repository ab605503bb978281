import type { BackendName } from '../protocol.js';
import { backendLabel, backends, chosenBackend, preferredBackend } from './state.js';
import { h } from './ui/dom.js';

export function backendPicker(): HTMLElement {
  const select = h('select', { id: 'backend' });
  select.onchange = () => {
    preferredBackend.value = chosenBackend.value = select.value as BackendName;
  };
  backends.watch((all) => {
    const options = all.map(({ name, info }) =>
      h('option', { value: name, disabled: !info }, backendLabel(name), !info && ' (unavailable)'),
    );
    select.replaceChildren(...options);
  });
  chosenBackend.watch((name) => {
    select.value = name;
  });
  return h('div', { class: 'picker' }, h('label', { for: 'backend' }, 'Run on'), select);
}
