import { activity, describeActivity, stopButton } from './activity.js';
import { isStop } from './client.js';
import { Alert } from './ui/alert.js';
import { type Attributes, type Child, fill, h } from './ui/dom.js';
import { ProgressLine } from './ui/progress-line.js';

export interface ActivityContext {
  signal: AbortSignal;
  /** It is under the form's buttons, and goes when the activity ends. */
  progress: ProgressLine;
  /** The button that started it, if one did. */
  submitter: HTMLElement | null;
}

/** Starts its form's activity, and is disabled while any runs. */
export function submitButton(label: string, attributes: Attributes = {}): HTMLButtonElement {
  const element = h('button', { type: 'submit', ...attributes }, label);
  activity.watch((current) => {
    element.disabled = current !== undefined;
  });
  return element;
}

/**
 * A form whose button starts long work, with a stop button, and a place for how it goes and how it ended.
 * Its `reset` event takes back what it said of the last run.
 */
export function activityForm(options: {
  /** The button's text. */
  action: string;
  /** What the page says while it runs. */
  name: string;
  fields?: Child[];
  /** More buttons. */
  extras?: Child[];
  /** Where a failure is shown, for a caller that has more to show there. */
  alert?: Alert;
  /** Gives a sentence on how it ended, unless the view shows that. */
  run(context: ActivityContext): Promise<Child>;
}): HTMLFormElement {
  const { action, name, fields, extras, alert = new Alert(), run } = options;
  const start = submitButton(action, { class: 'primary' });
  const stop = stopButton();
  const status = h('span', { class: 'hint', role: 'status' });
  const progress = new ProgressLine();
  const actions = h('div', { class: 'actions' }, start, stop, extras, status);
  const form = h('form', {}, fields, actions, progress.element, alert.element);
  let controller: AbortController | undefined;

  activity.watch((current) => {
    const isOwn = current !== undefined && current.controller === controller;
    stop.disabled = !isOwn;
    form.classList.toggle('running', isOwn);
    if (isOwn) fill(status, describeActivity(current));
  });

  form.onreset = (event) => {
    // The fields keep what they hold.
    event.preventDefault();
    alert.clear();
    if (stop.disabled) fill(status);
  };

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (activity.value) return alert.show(`${activity.value.name} is under way. Stop that, or wait for its end.`);
    controller = new AbortController();
    const { submitter } = event;
    alert.clear();
    // A button that is disabled drops the focus, so Stop holds it meanwhile.
    const wasOnButton = submitter !== null && document.activeElement === submitter;
    activity.value = { name, controller };
    if (wasOnButton) stop.focus();
    try {
      fill(status, await run({ signal: controller.signal, progress, submitter }));
    } catch (error) {
      fill(status, isStop(error) && 'Stopped.');
      if (!isStop(error)) alert.show(error);
    } finally {
      progress.hide();
      const wasOnStop = document.activeElement === stop;
      activity.value = undefined;
      if (wasOnStop) start.focus({ preventScroll: true });
    }
  };
  return form;
}
