import { BACKENDS } from '../protocol.js';
import { activityBar } from './activity.js';
import { backendPicker } from './backend-picker.js';
import { navigation } from './navigation.js';
import { findBackends, lastLoss } from './state.js';
import { Alert } from './ui/alert.js';
import { h } from './ui/dom.js';
import { attentionView } from './views/attention.js';
import { backendsView } from './views/backends.js';
import { benchmarkView } from './views/benchmark.js';
import { chatView } from './views/chat.js';
import { conformanceView } from './views/conformance.js';
import { tasksView } from './views/tasks.js';
import { trainView } from './views/train.js';

const [header, main] = ['header', 'main'].map((tag) => document.querySelector(tag) as HTMLElement);
const alert = new Alert();
main.replaceChildren(alert.element);

lastLoss.watch((loss) => {
  if (!loss) return;
  const lost = `The ${BACKENDS[loss.backend]} device was lost (${loss.message}), and any model on it.`;
  alert.show(`${lost} Backends shows whether a new one has started.`);
  findBackends().catch((error) => alert.show(error));
});

const waiting = main.appendChild(h('p', { class: 'hint', role: 'status' }, 'Starting the backends…'));
try {
  await findBackends();
  const views = [chatView, tasksView, attentionView, trainView, conformanceView, benchmarkView, backendsView];
  const { links, sections } = navigation(views.map((view) => view()));
  header.append(backendPicker(), links);
  main.append(...sections, activityBar());
} catch (error) {
  alert.show(error);
} finally {
  waiting.remove();
}
