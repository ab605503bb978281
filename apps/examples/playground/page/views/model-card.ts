import type { Progress } from '@tensorloom/io';
import { CACHE_NAME, type ModelChoice, type ModelSource } from '../../protocol.js';
import { activity, backendLabel, chosenBackend, models, worker } from '../state.js';
import { taskForm } from '../task.js';
import { Alert } from '../ui/alert.js';
import { button, card, field, fieldRow, textInput } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { folderDrop } from '../ui/folder-drop.js';
import { formatBytes } from '../ui/format.js';

const SUGGESTIONS = ['HuggingFaceTB/SmolLM2-135M-Instruct', 'openai-community/gpt2'];
const WEIGHTS: ModelChoice['weights'][] = ['float32', 'float16', 'int8', 'int4'];

/** Chooses a model from the hub or a folder, and shows its loading. */
export function modelCard() {
  const id = textInput(SUGGESTIONS[0], { list: 'suggested-models' });
  const endpoint = textInput('https://huggingface.co', { inputmode: 'url' });
  const weights = h(
    'select',
    {},
    WEIGHTS.map((name) => h('option', {}, name)),
  );
  const bar = h('progress', { 'aria-label': 'Loading' });
  const barText = h('span', { class: 'hint' });
  const progress = h('div', { class: 'progress', hidden: true }, bar, barText);
  const loaded = h('p', { class: 'hint' });
  const alert = new Alert();

  // The last to be given counts: a folder, or an id.
  let folder: ModelSource | undefined;
  let drops = 0;
  const drop = folderDrop(
    ({ name, files }) => {
      folder = { kind: 'folder', name, files, id: ++drops };
      Object.assign(id, { value: '', placeholder: `Using the folder “${name}”` });
      alert.clear();
      form.requestSubmit();
    },
    (error) => alert.show(error),
  );

  const choice = (): ModelChoice => {
    const name = id.value.trim();
    const source = name ? ({ kind: 'hub', name, endpoint: endpoint.value.trim() } as const) : folder;
    if (!source) throw new Error('Name a model on the hub, or drop a folder.');
    return { source, backend: chosenBackend.value, weights: weights.value as ModelChoice['weights'] };
  };

  const showProgress = ({ file, loaded, total }: Progress) => {
    progress.hidden = false;
    if (total) bar.value = loaded / total;
    else bar.removeAttribute('value');
    fill(barText, `${file}: ${formatBytes(loaded)}`, total !== undefined && ` of ${formatBytes(total)}`);
  };

  const form = taskForm({
    action: 'Load',
    name: 'Loading a model',
    fields: [
      fieldRow(field('Model on the hub', id, { wide: true }), field('Weights', weights)),
      h(
        'datalist',
        { id: 'suggested-models' },
        SUGGESTIONS.map((value) => h('option', { value })),
      ),
      drop,
      h('details', {}, h('summary', {}, 'Hub and cache'), field('Hub or mirror', endpoint), cacheLine(alert)),
    ],
    async run(signal) {
      await worker.run('load', choice(), { onEvent: showProgress, signal });
      return 'Loaded.';
    },
  });

  const endProgress = () => Object.assign(progress, { hidden: true });
  activity.watch(endProgress);
  models.watch(({ loaded: model }) => {
    if (!model) return fill(loaded, 'GPT-2 and Llama models load from safetensors. A download is kept for next time.');
    const { name, bytes, backend, contextLength } = model;
    endProgress();
    const facts = `: ${formatBytes(bytes)} on ${backendLabel(backend)}, with a context of ${contextLength} tokens. `;
    return fill(loaded, h('strong', {}, name), facts, h('a', { href: '#/attention' }, 'See its attention'));
  });

  return { element: card(h('h3', {}, 'Model'), form, alert.element, progress, loaded), choice, showProgress };
}

/** How much the downloads take, and a button that removes them. */
function cacheLine(alert: Alert): HTMLElement {
  const size = h('span', { class: 'hint' });
  const clear = button('Clear the cache', () => caches.delete(CACHE_NAME).then(measure, (error) => alert.show(error)));
  const measure = async () => {
    // Insecure pages have no Cache Storage, and private windows may refuse it.
    const files = await globalThis.caches?.open(CACHE_NAME).then(
      (cache) => cache.matchAll(),
      () => undefined,
    );
    const blobs = await Promise.all((files ?? []).map((response) => response.blob()));
    const bytes = blobs.reduce((total, blob) => total + blob.size, 0);
    fill(size, files ? `The cache holds ${formatBytes(bytes)}.` : 'This page may keep no cache.');
    clear.disabled = bytes === 0;
  };
  activity.watch((current) => current || measure());
  return h('div', { class: 'actions' }, clear, size);
}
