// The long job that is running, and the ways to stop it. There is one at a time, so that none frees another's model or
// spoils its timing.
import { Cell } from './cell.js';
import { models, worker } from './state.js';
import { button } from './ui/controls.js';
import { h } from './ui/dom.js';

interface Activity {
  name: string;
  controller: AbortController;
  /** It was asked to stop a while ago, and is still in the step that it had begun. */
  isSlowToStop?: boolean;
}

const PATIENCE_MS = 1500;

export const activity = new Cell<Activity | undefined>(undefined);

export function describeActivity({ name, controller, isSlowToStop }: Activity): string {
  if (isSlowToStop) return 'This step is slow. Stopping now drops any loaded or trained model.';
  return controller.signal.aborted ? 'Stopping after this step…' : `${name}…`;
}

/** Asks the job to stop. If its step goes on, the button offers to end the worker. */
export function stopButton(): HTMLButtonElement {
  const element = button('Stop', stop);
  activity.watch((current) => element.replaceChildren(current?.isSlowToStop ? 'Stop now' : 'Stop'));
  return element;
}

function stop(): void {
  const current = activity.value;
  if (current?.isSlowToStop) {
    worker.restart();
    models.value = {};
  } else if (current && !current.controller.signal.aborted) {
    current.controller.abort();
    activity.value = current;
    setTimeout(() => {
      if (activity.value === current) activity.value = { ...current, isSlowToStop: true };
    }, PATIENCE_MS);
  }
}

/** Says what is running, and stops it from any view. */
export function activityBar(): HTMLElement {
  const text = h('span');
  const bar = h('aside', { class: 'activity', 'aria-label': 'Work in progress' }, text, stopButton());
  activity.watch((current) => {
    bar.hidden = !current;
    if (current) text.textContent = describeActivity(current);
  });
  return bar;
}
