import type { Progress } from '@tensorloom/io';
import { CACHE_NAME, type ModelChoice, type ModelSource } from '../../protocol.js';
import { activity } from '../activity.js';
import { backendLabel, chosenBackend, models, worker } from '../state.js';
import { type Task, taskForm } from '../task.js';
import { Alert } from '../ui/alert.js';
import { button, card, field, fieldRow, textInput } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { folderDrop } from '../ui/folder-drop.js';
import { formatBytes } from '../ui/format.js';
import { attentionLink } from './attention-link.js';

const HUB = 'https://huggingface.co';
const SUGGESTIONS = ['HuggingFaceTB/SmolLM2-135M-Instruct', 'openai-community/gpt2'];
const WEIGHTS: ModelChoice['weights'][] = ['float32', 'float16', 'bfloat16', 'int8', 'int4'];
const NO_MODEL =
  'GPT-2 and Llama models load from safetensors. SmolLM2 is a download of 270 MB, which is kept for next time.';
const UNCACHED = 'This browser would not keep the weights, so the next visit downloads them again. ';

/** Chooses a model from the hub or a folder, and shows its loading. */
export function modelCard() {
  const id = textInput(SUGGESTIONS[0], { list: 'suggested-models' });
  const endpoint = textInput(HUB, { inputmode: 'url' });
  const weights = h(
    'select',
    {},
    WEIGHTS.map((name) => h('option', {}, name)),
  );
  const about = h('p', { class: 'hint' });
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

  const source = (): ModelSource => {
    // People paste the address of a model's page.
    const name = id.value.trim().replace(/^https:\/\/huggingface\.co\/([^/]+\/[^/?#]+)(\/|\/tree\/main\/?)?$/, '$1');
    if (!name && folder) return folder;
    if (!name) throw new Error('Name a model on the hub, or drop a folder.');
    const address = endpoint.value.trim() || HUB;
    if (!/^https?:\/\/./i.test(address))
      throw new Error('The address of the hub or mirror starts with https:// or http://.');
    return { kind: 'hub', name, endpoint: address };
  };

  /** Loads the model that the card names, unless it is the one at hand. */
  const load = async ({ signal, progress }: Task) => {
    alert.clear();
    const choice = { source: source(), backend: chosenBackend.value, weights: weights.value as ModelChoice['weights'] };
    const onEvent = ({ file, loaded, total }: Progress) => {
      if (total) progress.show(`${file}: ${formatBytes(loaded)} of ${formatBytes(total)}`, loaded / total);
      else progress.show(`${file}: ${formatBytes(loaded)}`);
    };
    await worker.run('load', choice, { onEvent, signal });
    progress.hide();
  };

  const form = taskForm({
    action: 'Load',
    name: 'Loading a model',
    fields: [
      field('Model on the hub', id),
      h(
        'datalist',
        { id: 'suggested-models' },
        SUGGESTIONS.map((value) => h('option', { value })),
      ),
      drop,
      fieldRow(field('Weights', weights)),
      h('details', {}, h('summary', {}, 'Hub and cache'), field('Hub or mirror', endpoint), cacheLine(alert)),
    ],
    alert,
    run: (task) => load(task).then(() => 'Loaded.'),
  });

  const link = attentionLink('loaded');
  models.watch(({ loaded }) => {
    if (!loaded) return fill(about, NO_MODEL);
    const { name, bytes, backend, contextLength, isUncached } = loaded;
    const facts = `: ${formatBytes(bytes)} on ${backendLabel(backend)}, with a context of ${contextLength} tokens. `;
    return fill(about, h('strong', {}, name), facts, isUncached && UNCACHED, link);
  });

  return { element: card(h('h3', {}, 'Model'), form, about), load };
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
