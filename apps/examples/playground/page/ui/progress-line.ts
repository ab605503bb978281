import { fill, h } from './dom.js';

/** A bar over a line of text, which take no room until there is progress to show. */
export class ProgressLine {
  readonly #bar = h('progress', { 'aria-label': 'Progress' });
  readonly #text = h('span', { class: 'hint' });
  readonly element = h('div', { class: 'progress', hidden: true }, this.#bar, this.#text);

  /** `share` runs from 0 to 1, if it is known. */
  show(text: string, share?: number): void {
    this.element.hidden = false;
    if (share === undefined) this.#bar.removeAttribute('value');
    else this.#bar.value = share;
    fill(this.#text, text);
  }

  hide(): void {
    this.element.hidden = true;
  }
}
