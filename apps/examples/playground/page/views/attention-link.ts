import { models, shownModel } from '../state.js';
import { h } from '../ui/dom.js';

/** Leads to the heat maps of one model, while there is such a model. */
export function attentionLink(model: 'loaded' | 'trained'): HTMLElement {
  const link = h('a', { href: '#/attention' }, 'See its attention');
  link.onclick = () => {
    shownModel.value = model;
  };
  models.watch((all) => {
    link.hidden = !all[model];
  });
  return link;
}
