import type { ConformanceProgress } from '@tensorloom/conformance';
import { type ActivityContext, activityForm } from '../activity-form.js';
import { kept } from '../kept.js';
import type { View } from '../navigation.js';
import { backendLabel, backends, isSoftwareGpu, worker } from '../state.js';
import { card, choice, field, fieldRow, numberInput, textInput } from '../ui/controls.js';
import { h, throttled } from '../ui/dom.js';
import { backendChoices, exportButton } from '../ui/results.js';
import { countOf, ResultsPanel, type Run } from './conformance-results.js';
import { SAMPLE } from './conformance-sample.js';

const SOFTWARE =
  'This WebGPU adapter is software. On it the whole suite can take an hour, and one “large” case several minutes. ' +
  'The sample takes about a minute.';

/** One press of the button. */
interface Report {
  filter: string[];
  seed: number;
  runs: Run[];
}

export function conformanceView(): View {
  const first = backends.value.find(({ info }) => info);
  const choices = backendChoices('conformance', (backend) => backend === first);
  const filter = kept(
    'conformance.cases',
    textInput('', { placeholder: 'All. Or, for instance: matmul attention/*/float16' }),
  );
  const seed = kept('conformance.seed', numberInput(0, { min: 0, max: 2 ** 31 - 1 }));
  const sample = kept('conformance.sample', h('input', { type: 'checkbox' }));
  filter.disabled = sample.checked;
  sample.onchange = () => {
    filter.disabled = sample.checked;
  };
  const panel = new ResultsPanel();

  let shown: Report = { filter: [], seed: 0, runs: [] };
  const save = exportButton('conformance', () => ({
    ...shown,
    runs: shown.runs.map((run) => ({ ...countOf(run.results), ...run })),
  }));
  const draw = () => {
    panel.show(shown.runs);
    save.disabled = shown.runs.length === 0;
  };
  const drawSoon = throttled(draw);
  draw();

  const runOn = async (run: Run, report: Report, { signal, progress }: ActivityContext) => {
    const { backend } = run;
    const { filter, seed } = report;
    progress.show(`${backendLabel(backend)}: the first case`, 0);
    const onEvent = ({ done, total, result, next }: ConformanceProgress) => {
      // The last report stays until this one has a result, which a mistyped filter never gives.
      shown = report;
      run.results.push(result);
      run.isComplete = done === total;
      progress.show(`${backendLabel(backend)}: ${done} of ${total} done${next ? `, now ${next}` : ''}`, done / total);
      drawSoon();
    };
    run.error = (await worker.run('conformance', { backend, filter, seed }, { onEvent, signal })).error;
    if (run.error) throw new Error(`${backendLabel(backend)} ${run.error}`);
  };

  const form = activityForm({
    action: 'Run the suite',
    name: 'Running the suite',
    fields: [
      choices.element,
      fieldRow(field('Cases', filter, { wide: true }), field('Seed', seed), choice('Only a sample', sample)),
      isSoftwareGpu('webgpu') && h('p', { class: 'hint' }, SOFTWARE),
    ],
    extras: [save],
    async run(context) {
      const runs: Run[] = choices.chosen().map((backend) => ({ backend, isComplete: false, results: [] }));
      const typed = filter.value.split(/[\s,]+/).filter(Boolean);
      const report = { filter: sample.checked ? SAMPLE : typed, seed: seed.valueAsNumber, runs };
      try {
        for (const run of runs) await runOn(run, report, context);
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
