import { button } from './controls.js';
import { fill, h } from './dom.js';

/** A place for an error, which takes no room without one. */
export class Alert {
  readonly element = h('div', { class: 'alert', role: 'alert' });

  show(error: unknown): void {
    const message = error instanceof Error ? error.message : String(error);
    const sentence = message.replace(/^the /, 'The ');
    fill(
      this.element,
      h('p', {}, sentence),
      button('Dismiss', () => this.clear()),
    );
  }

  clear(): void {
    fill(this.element);
  }
}
