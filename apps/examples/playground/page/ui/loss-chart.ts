import { fill, svg } from './dom.js';

const HEIGHT = 260;
const MARGIN = { left: 34, right: 16, top: 12, bottom: 26 };

/** The loss of each step. It is drawn in pixels, so that its text keeps its size on a phone. */
export class LossChart {
  readonly element = svg('svg', { class: 'chart', role: 'img', height: HEIGHT });
  #losses: readonly number[] = [];
  #steps: number;

  constructor(steps: number) {
    this.#steps = steps;
    new ResizeObserver(() => this.draw(this.#losses, this.#steps)).observe(this.element);
  }

  draw(losses: readonly number[], steps: number): void {
    [this.#losses, this.#steps] = [losses, steps];
    const [left, right] = [MARGIN.left, this.element.getBoundingClientRect().width - MARGIN.right];
    const floor = HEIGHT - MARGIN.bottom;
    const top = Math.max(1, Math.ceil(losses.length > 0 ? Math.max(...losses) : 4));
    const x = (step: number) => left + ((right - left) * step) / steps;
    const y = (loss: number) => floor - ((floor - MARGIN.top) * loss) / top;

    const rules = ticks(top).map((loss) => [
      svg('line', { x1: left, x2: right, y1: y(loss), y2: y(loss) }),
      svg('text', { x: left - 8, y: y(loss) + 4, 'text-anchor': 'end' }, loss),
    ]);
    const marks = ticks(steps).map((step) =>
      svg('text', { x: x(step), y: HEIGHT - 6, 'text-anchor': 'middle' }, step === 0 ? 'step' : step),
    );
    const points = losses.map((loss, index) => `${x(index + 1).toFixed(1)},${y(loss).toFixed(1)}`).join(' ');
    const area = `${x(1)},${floor} ${points} ${x(losses.length)},${floor}`;
    fill(this.element, rules, marks, svg('polygon', { points: area }), svg('polyline', { points }));

    const [first, last] = [losses[0], losses.at(-1)].map((loss) => loss?.toFixed(3));
    this.element.ariaLabel = first
      ? `Loss curve, from ${first} to ${last} in ${losses.length} steps`
      : 'Loss curve, empty';
  }
}

/** Up to seven round whole numbers from 0 to `end`. */
function ticks(end: number): number[] {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(end / 6)));
  const gap = power * ([1, 2, 5].find((factor) => factor * power * 6 >= end) ?? 10);
  return Array.from({ length: Math.floor(end / gap) + 1 }, (_, index) => index * gap);
}
