import { activity } from './state.js';
import { Alert } from './ui/alert.js';
import { button } from './ui/controls.js';
import { type Child, h } from './ui/dom.js';

/** A form whose button starts long work, with a stop button, and a place for how it ended. */
export function taskForm(options: {
  /** The button's text. */
  action: string;
  /** What the page says while it runs. */
  name: string;
  fields?: Child[];
  /** More buttons. */
  extras?: Child[];
  /** Gives a sentence on how it ended. */
  run(signal: AbortSignal): Promise<string>;
}): HTMLFormElement {
  const { action, name, fields, extras, run } = options;
  const start = h('button', { type: 'submit', class: 'primary' }, action);
  const stop = button('Stop', () => activity.value?.controller.abort());
  const status = h('span', { class: 'hint', role: 'status' });
  const alert = new Alert();
  const form = h('form', {}, fields, h('div', { class: 'actions' }, start, stop, extras, status), alert.element);

  activity.watch((current) => {
    start.disabled = current !== undefined;
    stop.disabled = current?.name !== name;
  });

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (activity.value) return;
    const controller = new AbortController();
    const { signal } = controller;
    const say = (text: string) => status.replaceChildren(text);
    signal.onabort = () => say('Stopping after this step…');
    alert.clear();
    say(`${name}…`);
    // A button that is disabled drops the focus, so the two hand it to each other.
    const wasOnStart = document.activeElement === start;
    activity.value = { name, controller };
    if (wasOnStart) stop.focus();
    try {
      say(await run(signal));
    } catch (error) {
      say(error === signal.reason ? 'Stopped.' : '');
      if (error !== signal.reason) alert.show(error);
    } finally {
      const wasOnStop = document.activeElement === stop;
      activity.value = undefined;
      if (wasOnStop) start.focus({ preventScroll: true });
    }
  };
  return form;
}
