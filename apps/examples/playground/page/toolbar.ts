// The controls that every view shares.
import type { BackendName } from '../protocol.js';
import { activity, backendLabel, backends, chosenBackend } from './state.js';
import { button } from './ui/controls.js';
import { h } from './ui/dom.js';

export function backendPicker(): HTMLElement {
  const select = h('select', { id: 'backend' });
  select.onchange = () => {
    chosenBackend.value = select.value as BackendName;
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

/** Says what is running, and stops it from any view. */
export function activityBar(): HTMLElement {
  const text = h('span');
  const bar = h('aside', { class: 'activity', 'aria-label': 'Work in progress' }, text);
  bar.append(button('Stop', () => activity.value?.controller.abort()));
  activity.watch((current) => {
    bar.hidden = !current;
    text.textContent = `${current?.name}…`;
  });
  return bar;
}
