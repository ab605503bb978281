import type { AttentionMaps, AttentionRequest, ModelName, Models } from '../../protocol.js';
import { activity } from '../activity.js';
import { kept, keptCell } from '../kept.js';
import type { View } from '../navigation.js';
import { backendLabel, chosenBackend, models, shownModel, worker } from '../state.js';
import { Alert } from '../ui/alert.js';
import { card, choice, field, fieldRow, textInput } from '../ui/controls.js';
import { type Child, fill, h } from '../ui/dom.js';
import { HeadsPanel } from './attention-heads.js';

export function attentionView(): View {
  const sentence = kept('attention.sentence', textInput('the weaver spins red silk.', { maxlength: 400, dir: 'auto' }));
  const model = modelPicker();
  const layer = h('select');
  // It has no options until a model has answered, so its choice is kept beside it.
  const chosenLayer = keptCell('attention.layer', 0);
  layer.oninput = () => {
    chosenLayer.value = layer.selectedIndex;
  };
  const causal = kept('attention.causal', h('input', { type: 'checkbox', checked: true }));
  const window = kept('attention.window', h('input', { type: 'number', min: 1, placeholder: 'All' }));
  const about = h('p', { class: 'hint' });
  const alert = new Alert();
  const panel = new HeadsPanel();
  const fields = fieldRow(
    field('Sentence', sentence, { wide: true }),
    field('Model', model, { wide: true }),
    field('Layer', layer),
    field('Window', window),
    choice('Causal', causal),
  );
  const form = h('form', {}, fields);

  const readForm = (): AttentionRequest => {
    if (causal.checked && !window.validity.valid) throw new Error('The window is a whole number of tokens, 1 or more.');
    return {
      model: shownModel.value,
      backend: chosenBackend.value,
      text: sentence.value,
      layer: chosenLayer.value,
      causal: causal.checked,
      window: causal.checked && window.value ? window.valueAsNumber : undefined,
    };
  };

  const compute = async () => {
    window.disabled = !causal.checked;
    try {
      const request = readForm();
      const direction = sentence.matches(':dir(rtl)') ? 'rtl' : 'ltr';
      const maps = request.text ? await worker.run('attention', request) : undefined;
      if (maps && maps.layers !== layer.length) {
        fill(
          layer,
          Array.from({ length: maps.layers }, (_, index) => h('option', {}, index + 1)),
        );
        layer.selectedIndex = maps.layer;
      }
      alert.clear();
      panel.show(maps, direction);
      fill(about, maps ? describe(request, maps) : 'Type a sentence.');
    } catch (error) {
      alert.show(error);
    }
  };

  // Typing may outrun a slow model, so what changes meanwhile is computed once, afterwards.
  let isStale = false;
  const update = async () => {
    isStale = true;
    if (panel.element.ariaBusy === 'true') return;
    panel.element.ariaBusy = 'true';
    while (isStale) {
      isStale = false;
      await compute();
    }
    panel.element.ariaBusy = 'false';
  };
  const updateIfShown = () => form.offsetParent && update();
  form.oninput = update;
  form.onsubmit = (event) => event.preventDefault();
  chosenBackend.watch(updateIfShown);
  models.watch(updateIfShown);
  // A model that was in training has changed.
  activity.watch((current) => current || updateIfShown());

  return {
    name: 'Attention',
    heading: 'See what each head attends to',
    lead: 'A row is a token that looks, a column a token that is looked at, and each row’s weights add up to 1.',
    content: [card(form, about, alert.element), panel.element],
    onShow: update,
  };
}

/** Lists the models at hand, and turns to each new one. */
function modelPicker(): HTMLSelectElement {
  const select = h('select');
  let before: Models = {};
  models.watch((now) => {
    const names = {
      untrained: 'Small GPT, untrained',
      trained: now.trained && 'Small GPT, trained here',
      loaded: now.loaded?.name,
    };
    fill(
      select,
      Object.entries(names).map(([value, name]) => name !== undefined && h('option', { value }, name)),
    );
    const added = (['trained', 'loaded'] as const).find((name) => now[name] && !before[name]);
    shownModel.value = added ?? (names[shownModel.value] === undefined ? 'untrained' : shownModel.value);
    before = now;
  });
  shownModel.watch((name) => {
    select.value = name;
  });
  select.oninput = () => {
    shownModel.value = select.value as ModelName;
  };
  return select;
}

/** Says what the weights are, and what they are not. */
function describe({ model, backend, causal, window }: AttentionRequest, { notes }: AttentionMaps): Child {
  const where = backendLabel(model === 'untrained' ? backend : (models.value[model]?.backend ?? backend));
  const what =
    model === 'untrained'
      ? [
          `This model’s parameters are random, so the patterns, computed on ${where}, mean nothing yet. `,
          h('a', { href: '#/train' }, 'Train it'),
          ' or ',
          h('a', { href: '#/chat' }, 'load a published model'),
          ' to see learned ones.',
        ]
      : `These weights come from the model’s own queries and keys, on ${where}.`;
  const isAltered = !causal || window !== undefined;
  const mask = 'The model itself runs causally and without a window: your mask applies to the layer shown alone.';
  return [what, [...notes, ...(isAltered ? [mask] : [])].map((note) => ` ${note}`)];
}
