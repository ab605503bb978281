import { activity, describeActivity, stopButton } from './activity.js';
import { Alert } from './ui/alert.js';
import { type Child, fill, h } from './ui/dom.js';
import { ProgressLine } from './ui/progress-line.js';

export interface Task {
  signal: AbortSignal;
  /** It is under the form's buttons, and goes when the task ends. */
  progress: ProgressLine;
}

/** A form whose button starts long work, with a stop button, and a place for how it goes and how it ended. */
export function taskForm(options: {
  /** The button's text. */
  action: string;
  /** What the page says while it runs. */
  name: string;
  fields?: Child[];
  /** More buttons. */
  extras?: Child[];
  /** Where a failure is shown, for a caller that has more to show there. */
  alert?: Alert;
  /** Gives a sentence on how it ended. */
  run(task: Task): Promise<string>;
}): HTMLFormElement {
  const { action, name, fields, extras, alert = new Alert(), run } = options;
  const start = h('button', { type: 'submit', class: 'primary' }, action);
  const stop = stopButton();
  const status = h('span', { class: 'hint', role: 'status' });
  const progress = new ProgressLine();
  const actions = h('div', { class: 'actions' }, start, stop, extras, status);
  const form = h('form', {}, fields, actions, progress.element, alert.element);

  activity.watch((current) => {
    start.disabled = current !== undefined;
    stop.disabled = current?.name !== name;
    if (current?.name === name) fill(status, describeActivity(current));
  });

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (activity.value) return alert.show(`${activity.value.name} is under way. Stop that, or wait for its end.`);
    const controller = new AbortController();
    const { signal } = controller;
    alert.clear();
    // A button that is disabled drops the focus, so the two hand it to each other.
    const wasOnStart = document.activeElement === start;
    activity.value = { name, controller };
    if (wasOnStart) stop.focus();
    try {
      fill(status, await run({ signal, progress }));
    } catch (error) {
      fill(status, error === signal.reason && 'Stopped.');
      if (error !== signal.reason) alert.show(error);
    } finally {
      progress.hide();
      const wasOnStop = document.activeElement === stop;
      activity.value = undefined;
      if (wasOnStop) start.focus({ preventScroll: true });
    }
  };
  return form;
}
