import { activityForm } from '../activity-form.js';
import { kept } from '../kept.js';
import type { View } from '../navigation.js';
import { backendLabel, chosenBackend, worker } from '../state.js';
import { card, field } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { formatNumber } from '../ui/format.js';
import { modelCard } from './model-card.js';
import { TASKS, type TaskEntry } from './task-table.js';

export function tasksView(): View {
  const options = TASKS.map(({ task, title }) => h('option', { value: task }, title));
  const select = kept('task', h('select', {}, options));
  const pages = TASKS.map(taskPage);
  const [work, model] = [h('div', { class: 'stack' }), h('div')];
  const show = () => {
    const page = pages[select.selectedIndex];
    fill(work, page.work);
    fill(model, page.model);
  };
  select.onchange = show;
  show();

  return {
    name: 'Tasks',
    heading: 'Put a model to work',
    lead: 'Each task is one call of pipeline(). Its first run downloads a model, which is kept for next time.',
    content: [h('div', { class: 'split with-model' }, card(field('Task', select), work), model)],
    onDrop: (drop) => pages[select.selectedIndex].onDrop(drop),
  };
}

/** One task's fields, result and model. They keep their state while another is shown. */
function taskPage({ task, models, inputs: makers, options, show }: TaskEntry) {
  const model = modelCard(models, task);
  const fields = makers.map((make, index) => make(`${task}.input${index}`));
  const output = h('div', { class: 'stack result', 'aria-live': 'polite' });
  const form = activityForm({
    action: 'Run',
    name: 'Running a task',
    fields: fields.map(({ element }) => element),
    async run(context) {
      const { signal, progress } = context;
      const inputs = fields.map(({ read }) => read());
      const where = backendLabel(chosenBackend.value);
      await model.load(context);
      const start = performance.now();
      const onEvent = ({ done, total }: { done: number; total: number }) =>
        total > 1 && progress.show(`${done} of ${total} parts`, done / total);
      const result = await worker.run('task', { inputs, options }, { onEvent, signal });
      fill(output, show(result as never, inputs as never));
      return `${formatNumber((performance.now() - start) / 1000)} s on ${where}.`;
    },
  });

  return {
    work: [h('code', { class: 'hint note' }, `await pipeline('${task}')`), form, output],
    model: model.element,
    onDrop(drop: DataTransfer) {
      if (fields.some(({ take }) => take?.(drop.files))) form.requestSubmit();
      else model.onDrop(drop);
    },
  };
}
