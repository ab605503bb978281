import type { ConformanceProgress } from '@tensorloom/conformance';
import type { View } from '../navigation.js';
import { backendLabel, backends, worker } from '../state.js';
import { taskForm } from '../task.js';
import { card, field, fieldRow, numberInput, textInput } from '../ui/controls.js';
import { fill, h, oncePerFrame } from '../ui/dom.js';
import { backendChoices, exportButton } from '../ui/results.js';
import { countOf, failureList, type Run, resultMatrix } from './conformance-results.js';

export function conformanceView(): View {
  const first = backends.value.find(({ info }) => info);
  const choices = backendChoices((backend) => backend === first);
  const filter = textInput('', { placeholder: 'All. Or, for instance: matmul attention/*/float16' });
  const seed = numberInput(0, { min: 0, max: 2 ** 31 - 1 });
  const bar = h('progress', { 'aria-label': 'Cases done' });
  const barText = h('span', { class: 'hint' });
  const progress = h('div', { class: 'progress', hidden: true }, bar, barText);
  const results = Object.assign(card(), { hidden: true });

  let settings = { filter: [] as string[], seed: 0 };
  let runs: Run[] = [];
  const save = exportButton('conformance', () => ({
    ...settings,
    runs: runs.map((run) => ({ ...countOf(run.results), ...run })),
  }));
  const draw = () => {
    results.hidden = save.disabled = runs.every((run) => run.results.length === 0);
    fill(results, resultMatrix(runs), failureList(runs));
  };
  const drawSoon = oncePerFrame(draw);

  const runOn = async (run: Run, signal: AbortSignal) => {
    const { backend } = run;
    const onEvent = ({ done, total, result }: ConformanceProgress) => {
      run.results.push(result);
      run.isComplete = done === total;
      progress.hidden = false;
      bar.value = done / total;
      fill(barText, `${backendLabel(backend)}: ${done} of ${total}, ${result.name}`);
      drawSoon();
    };
    run.error = (await worker.run('conformance', { backend, ...settings }, { onEvent, signal })).error;
    if (run.error) throw new Error(`${backendLabel(backend)} ${run.error}`);
  };

  const form = taskForm({
    action: 'Run the suite',
    name: 'Running the suite',
    fields: [choices.element, fieldRow(field('Cases', filter, { wide: true }), field('Seed', seed))],
    extras: [save],
    async run(signal) {
      runs = choices.chosen().map((backend) => ({ backend, isComplete: false, results: [] }));
      settings = { filter: filter.value.split(/[\s,]+/).filter(Boolean), seed: seed.valueAsNumber };
      draw();
      try {
        for (const run of runs) await runOn(run, signal);
      } finally {
        progress.hidden = true;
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
    content: [card(form, progress), results],
  };
}
