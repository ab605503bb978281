import type { TrainingEvent } from '../../protocol.js';
import { card, figures } from '../ui/controls.js';
import { fill, h, throttled } from '../ui/dom.js';
import { formatLoss, formatNumber } from '../ui/format.js';
import { LossChart } from '../ui/loss-chart.js';

/** A training run's figures, its loss curve and its samples. */
export class TrainingPanel {
  readonly element: HTMLElement;
  steps: number;
  losses: number[] = [];
  readonly #chart: LossChart;
  readonly #numbers = h('div');
  readonly #samples = h('div', { class: 'samples', 'data-empty': 'What the model writes will appear here.' });
  /** By the step that they were written after. */
  readonly #written = new Map<number, HTMLElement>();
  readonly #drawSoon = throttled(() => this.draw());
  #where = '–';
  #seconds = 0;

  constructor(steps: number) {
    this.steps = steps;
    this.#chart = new LossChart(steps);
    const cards = [card(this.#numbers, this.#chart.element), card(h('h3', {}, 'Samples'), this.#samples)];
    this.element = h('div', { class: 'columns' }, cards);
    this.draw();
  }

  /** Makes way for a new run, on the backend with this label. */
  reset(steps: number, where: string): void {
    [this.steps, this.#where, this.losses, this.#seconds] = [steps, where, [], 0];
    this.#written.clear();
    fill(this.#samples);
  }

  add(event: TrainingEvent): void {
    if ('loss' in event) {
      this.losses.push(event.loss);
      // The first step pays for compiling.
      if (event.step > 1) this.#seconds += event.seconds;
      this.#drawSoon();
    } else {
      const place = this.#written.get(event.step) ?? this.#samples.appendChild(h('div'));
      this.#written.set(event.step, place);
      fill(place, h('h4', {}, `After step ${event.step}`), h('p', { class: 'text' }, event.sample));
    }
  }

  draw(): void {
    const { losses, steps } = this;
    this.#chart.draw(losses, steps);
    const entries = {
      Step: `${losses.length} of ${steps}`,
      Loss: losses.length > 0 ? formatLoss(losses[losses.length - 1]) : '–',
      'Steps a second': this.#seconds > 0 ? formatNumber((losses.length - 1) / this.#seconds) : '–',
      Backend: this.#where,
    };
    fill(this.#numbers, figures(entries));
  }
}
