import type { BackendName, Measurement } from '../../protocol.js';
import { activityForm } from '../activity-form.js';
import type { View } from '../navigation.js';
import { isSoftwareGpu, worker } from '../state.js';
import { card } from '../ui/controls.js';
import { type Child, fill, h } from '../ui/dom.js';
import { formatNumber } from '../ui/format.js';
import { backendChoices, exportButton, matrix } from '../ui/results.js';

const METHOD =
  'Each size doubles until a run takes 15 ms, so backends may end at different sizes. A figure is the median of three ' +
  'warm rounds, with the wait for the device included.';
const SOFTWARE = ' The WebGPU adapter here is software, so its figures say nothing of a GPU’s.';
const INCOMPLETE = 'This run is incomplete. ';

type Result = Measurement & { backend: BackendName };

interface Run {
  /** False while it runs, and if it was cut short. */
  isComplete: boolean;
  measurements: Result[];
}

export function benchmarkView(): View {
  const choices = backendChoices('benchmark', () => true);
  const table = matrix('Benchmark results', 'Work');
  const note = h('p', { class: 'hint' });
  const results = Object.assign(card(table.element, note), { hidden: true });
  let shown: Run = { isComplete: false, measurements: [] };
  const save = exportButton('benchmark', () => ({ method: METHOD, ...shown }));

  const draw = (run: Run, columns: BackendName[]) => {
    const { isComplete, measurements } = run;
    shown = run;
    results.hidden = save.disabled = false;
    const rows = [...new Set(measurements.map(({ work }) => work))];
    const cell = (row: string, backend: BackendName) =>
      cellOf(
        measurements.filter(({ work }) => work === row),
        backend,
      );
    table.draw(rows, columns, cell);
    fill(note, !isComplete && h('strong', {}, INCOMPLETE), METHOD, columns.some(isSoftwareGpu) && SOFTWARE);
  };

  const form = activityForm({
    action: 'Run the benchmark',
    name: 'Measuring',
    fields: [choices.element],
    extras: [save],
    async run({ signal }) {
      const columns = choices.chosen();
      // The last run's figures stay until this one has some.
      const run: Run = { isComplete: false, measurements: [] };
      for (const backend of columns) {
        const onEvent = (measurement: Measurement) => {
          run.measurements.push({ backend, ...measurement });
          draw(run, columns);
        };
        await worker.run('benchmark', { backend }, { onEvent, signal });
      }
      draw({ ...run, isComplete: true }, columns);
      return 'Done.';
    },
  });

  return {
    name: 'Benchmark',
    heading: 'Measure this machine',
    lead: 'Matrix products, attention and softmax, for a few seconds on each backend.',
    content: [card(form), results],
  };
}

/** A figure, with a bar that compares it with the best of its row. */
function cellOf(row: Result[], backend: BackendName): Child {
  const own = row.find((result) => result.backend === backend);
  if (!own) return '–';
  const bar = h('span', { class: 'bar' });
  bar.style.width = `${(100 * own.rate) / Math.max(...row.map(({ rate }) => rate))}%`;
  const detail = h('span', { class: 'hint' }, `${own.size} in ${formatNumber(own.milliseconds)} ms`);
  return [h('strong', {}, `${formatNumber(own.rate)} ${own.unit}`), bar, detail];
}
