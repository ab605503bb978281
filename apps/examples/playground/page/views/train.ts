import type { Settings } from '../../../src/training/trainer.js';
import type { TrainingEvent } from '../../protocol.js';
import type { View } from '../navigation.js';
import { backendLabel, chosenBackend, worker } from '../state.js';
import { taskForm } from '../task.js';
import { card, field, fieldRow, figures, numberInput } from '../ui/controls.js';
import { fill, h, throttled } from '../ui/dom.js';
import { formatLoss, formatNumber } from '../ui/format.js';
import { LossChart } from '../ui/loss-chart.js';
import { attentionLink } from './attention-link.js';

export function trainView(): View {
  const steps = numberInput(400, { min: 1, max: 20_000 });
  const layers = numberInput(2, { min: 1, max: 8 });
  const width = numberInput(64, { min: 16, max: 512, step: 16 });
  const context = numberInput(32, { min: 1, max: 512 });
  const lr = numberInput(0.01, { min: 0, step: 'any' });
  const text = h('textarea', {
    rows: 3,
    placeholder: 'Left empty, it learns sentences such as “the weaver spins red silk at dawn.”',
  });
  const chart = new LossChart(steps.valueAsNumber);
  const numbers = h('div');
  const samples = h('div', { class: 'samples', 'data-empty': 'What the model writes will appear here, three times.' });

  let run = { steps: steps.valueAsNumber, where: '–', losses: [] as number[], seconds: 0 };
  const draw = () => {
    const { losses, seconds } = run;
    chart.draw(losses, run.steps);
    const entries = {
      Step: `${losses.length} of ${run.steps}`,
      Loss: losses.length > 0 ? formatLoss(losses[losses.length - 1]) : '–',
      'Steps a second': seconds > 0 ? formatNumber((losses.length - 1) / seconds) : '–',
      Backend: run.where,
    };
    fill(numbers, figures(entries));
  };
  const drawSoon = throttled(draw);
  draw();

  const written = new Map<number, HTMLElement>();
  const onEvent = (event: TrainingEvent) => {
    if ('loss' in event) {
      run.losses.push(event.loss);
      // The first step pays for compiling.
      if (event.step > 1) run.seconds += event.seconds;
      return drawSoon();
    }
    const place = written.get(event.step) ?? samples.appendChild(h('div'));
    written.set(event.step, place);
    fill(place, h('h4', {}, `After step ${event.step}`), h('p', { class: 'text' }, event.sample));
  };

  const form = taskForm({
    action: 'Train',
    name: 'Training',
    fields: [
      fieldRow(
        field('Steps', steps),
        field('Layers', layers),
        field('Width', width),
        field('Context', context),
        field('Learning rate', lr),
      ),
      field('Text to learn', text),
    ],
    extras: [attentionLink('trained')],
    async run({ signal }) {
      const settings: Settings = {
        steps: steps.valueAsNumber,
        layers: layers.valueAsNumber,
        width: width.valueAsNumber,
        context: context.valueAsNumber,
        lr: lr.valueAsNumber,
        batch: 8,
        dropout: 0,
        seed: 0,
      };
      const backend = chosenBackend.value;
      run = { steps: settings.steps, where: backendLabel(backend), losses: [], seconds: 0 };
      written.clear();
      fill(samples);
      draw();
      await worker
        .run('train', { backend, settings, text: text.value || undefined }, { onEvent, signal })
        .finally(draw);
      return 'Done.';
    },
  });

  return {
    name: 'Train',
    heading: 'Train a small GPT',
    lead: 'It starts from random weights and learns to predict the next character. Nothing is downloaded.',
    content: [
      card(form),
      h('div', { class: 'columns' }, card(numbers, chart.element), card(h('h3', {}, 'Samples'), samples)),
    ],
  };
}
