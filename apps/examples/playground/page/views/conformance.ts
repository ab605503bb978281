import type { ConformanceProgress } from '@tensorloom/conformance';
import type { View } from '../navigation.js';
import { backendLabel, backends, isSoftwareGpu, worker } from '../state.js';
import { type Task, taskForm } from '../task.js';
import { card, choice, field, fieldRow, numberInput, textInput } from '../ui/controls.js';
import { h, throttled } from '../ui/dom.js';
import { backendChoices, exportButton } from '../ui/results.js';
import { countOf, ResultsPanel, type Run } from './conformance-results.js';
import { SAMPLE } from './conformance-sample.js';

const SOFTWARE =
  'This WebGPU adapter is software. On it the whole suite can take an hour, and one “large” case several minutes. ' +
  'The sample takes about a minute.';

export function conformanceView(): View {
  const first = backends.value.find(({ info }) => info);
  const choices = backendChoices((backend) => backend === first);
  const filter = textInput('', { placeholder: 'All. Or, for instance: matmul attention/*/float16' });
  const seed = numberInput(0, { min: 0, max: 2 ** 31 - 1 });
  const sample = h('input', { type: 'checkbox' });
  sample.onchange = () => {
    filter.disabled = sample.checked;
  };
  const panel = new ResultsPanel();

  let settings = { filter: [] as string[], seed: 0 };
  let runs: Run[] = [];
  const save = exportButton('conformance', () => ({
    ...settings,
    runs: runs.map((run) => ({ ...countOf(run.results), ...run })),
  }));
  const draw = () => {
    panel.show(runs);
    save.disabled = runs.every((run) => run.results.length === 0);
  };
  const drawSoon = throttled(draw);
  draw();

  const runOn = async (run: Run, { signal, progress }: Task) => {
    const { backend } = run;
    progress.show(`${backendLabel(backend)}: the first case`, 0);
    const onEvent = ({ done, total, result, next }: ConformanceProgress) => {
      run.results.push(result);
      run.isComplete = done === total;
      progress.show(`${backendLabel(backend)}: ${done} of ${total} done${next ? `, now ${next}` : ''}`, done / total);
      drawSoon();
    };
    run.error = (await worker.run('conformance', { backend, ...settings }, { onEvent, signal })).error;
    if (run.error) throw new Error(`${backendLabel(backend)} ${run.error}`);
  };

  const form = taskForm({
    action: 'Run the suite',
    name: 'Running the suite',
    fields: [
      choices.element,
      fieldRow(field('Cases', filter, { wide: true }), field('Seed', seed), choice('Only a sample', sample)),
      isSoftwareGpu('webgpu') && h('p', { class: 'hint' }, SOFTWARE),
    ],
    extras: [save],
    async run(task) {
      runs = choices.chosen().map((backend) => ({ backend, isComplete: false, results: [] }));
      const typed = filter.value.split(/[\s,]+/).filter(Boolean);
      settings = { filter: sample.checked ? SAMPLE : typed, seed: seed.valueAsNumber };
      draw();
      try {
        for (const run of runs) await runOn(run, task);
      } finally {
        draw();
      }
      const { passed, failed, skipped } = countOf(runs.flatMap((run) => run.results));
      return `${passed} passed, ${failed} failed, ${skipped} skipped.`;
    },
  });

  return {
    name: 'Conformance',
    heading: 'Check the answers on your own GPU',
    lead: 'The suite compares every op with the CPU reference and with PyTorch’s answers. All of it takes some minutes.',
    content: [card(form), panel.element],
  };
}
