import type { Generated, Jobs } from '../../protocol.js';
import type { View } from '../navigation.js';
import { backendLabel, chosenBackend, worker } from '../state.js';
import { taskForm } from '../task.js';
import { card, choice, field, fieldRow, figures, numberInput } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { formatNumber } from '../ui/format.js';
import { modelCard } from './model-card.js';

const ENDINGS: Record<Jobs['generate']['result'], string> = {
  'stop token': 'The model ended its text.',
  limit: 'Done.',
  context: 'The model’s context is full.',
};

export function generateView(): View {
  const model = modelCard();
  const prompt = h('textarea', { rows: 2, required: true }, 'A loom is a machine that');
  const maxTokens = numberInput(100, { min: 1, max: 100_000 });
  const temperature = numberInput(0.7, { min: 0, max: 10, step: 'any' });
  const chat = h('input', { type: 'checkbox' });
  const speed = h('div');
  const output = h('p', { class: 'text output', 'data-empty': 'The text will appear here.' });

  const showSpeed = (where: string, count?: Generated) => {
    const rate = count?.tokensPerSecond;
    const entries = {
      Tokens: count?.tokens ?? 0,
      'Tokens a second': rate === undefined ? '–' : formatNumber(rate),
      'First token': count ? `${formatNumber(count.secondsToFirst)} s` : '–',
      Backend: where,
    };
    fill(speed, figures(entries));
  };
  showSpeed('–');

  const form: HTMLFormElement = taskForm({
    action: 'Generate',
    name: 'Generating',
    fields: [
      field('Prompt', prompt),
      fieldRow(
        field('Most tokens', maxTokens),
        field('Temperature', temperature),
        choice('Send as a chat message', chat),
      ),
    ],
    async run(task) {
      const sampling = { maxTokens: maxTokens.valueAsNumber, temperature: temperature.valueAsNumber };
      const request = { ...sampling, prompt: prompt.value, chat: chat.checked };
      const where = backendLabel(chosenBackend.value);
      await model.load(task);
      const written = new Text();
      fill(output, h('span', { class: 'prompt' }, request.prompt, request.chat && '\n\n'), written);
      showSpeed(where);
      if (form.offsetParent) output.scrollIntoView({ block: 'nearest' });
      const onEvent = (event: Generated) => {
        written.appendData(event.text);
        showSpeed(where, event);
      };
      return ENDINGS[await worker.run('generate', request, { onEvent, signal: task.signal })];
    },
  });

  return {
    name: 'Generate',
    heading: 'Write with a language model',
    lead: 'The model runs in this browser. Your prompt and your files go nowhere else.',
    content: [h('div', { class: 'split' }, model.element, card(h('h3', {}, 'Text'), form, output, speed))],
  };
}
