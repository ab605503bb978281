import type { AttentionMaps } from '../../protocol.js';
import { card } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { heatTable, thumbnail } from '../ui/heat-map.js';

/** Every head of a layer in small, and the chosen one in full. */
export class HeadsPanel {
  readonly #heads = h('div', { class: 'heads' });
  readonly #title = h('h3');
  readonly #table = h('div', { class: 'scroller' });
  readonly #readout = h('p', { class: 'hint' });
  readonly element = h(
    'div',
    { class: 'attention split', hidden: true },
    card(h('fieldset', {}, h('legend', {}, 'Heads'), this.#heads)),
    card(h('div', { class: 'readout' }, this.#title, this.#readout), this.#table, colourScale()),
  );
  #chosen = 0;

  /** The columns run in the sentence's `direction`. */
  show(maps: AttentionMaps | undefined, direction: 'ltr' | 'rtl'): void {
    this.element.hidden = !maps;
    if (!maps) return;
    this.#table.dir = this.#heads.dataset.direction = direction;
    const chosen = Math.min(this.#chosen, maps.heads - 1);
    const heads = Array.from({ length: maps.heads }, (_, head) => {
      const radio = h('input', { type: 'radio', name: 'head', checked: head === chosen });
      radio.onchange = () => this.#showHead(maps, head);
      return h('label', {}, radio, thumbnail(maps, head), `Head ${head + 1}`);
    });
    fill(this.#heads, heads);
    this.#heads.style.setProperty('--columns', String(Math.ceil(Math.sqrt(maps.heads))));
    this.#showHead(maps, chosen);
  }

  #showHead(maps: AttentionMaps, head: number): void {
    this.#chosen = head;
    fill(this.#title, `Layer ${maps.layer + 1}, head ${head + 1}`);
    fill(this.#readout, 'Point at a cell for its weight, or use the arrow keys');
    fill(
      this.#table,
      heatTable(maps, head, (description) => fill(this.#readout, description)),
    );
  }
}

/** The marks are evenly spaced, since the colour follows the square root. */
function colourScale(): HTMLElement {
  return h(
    'span',
    { class: 'scale', 'aria-hidden': 'true' },
    ['0', '0.25', '1'].map((mark) => h('span', {}, mark)),
  );
}
