import { fill, svg } from './dom.js';
import { formatLoss } from './format.js';

const HEIGHT = 260;
const MARGIN = { left: 50, right: 22, top: 12, bottom: 26 };
/** More would be a blot, and slow to draw. */
const MOST_POINTS = 400;

/** The loss over the steps. It is drawn in pixels, so that its text keeps its size on a phone. */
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
      svg(
        'text',
        { x: left - 8, y: y(loss) + 4, 'text-anchor': 'end' },
        loss < 10_000 ? loss : Number(loss.toPrecision(2)).toExponential().replace('+', ''),
      ),
    ]);
    const marks = ticks(steps).map((step) =>
      svg('text', { x: x(step), y: HEIGHT - 6, 'text-anchor': 'middle' }, step === 0 ? 'step' : step),
    );
    const span = Math.ceil(steps / MOST_POINTS);
    const points = meansOf(losses, span)
      .map(([step, loss]) => `${x(step).toFixed(1)},${y(loss).toFixed(1)}`)
      .join(' ');
    const area = `${x(Math.min(span, losses.length))},${floor} ${points} ${x(losses.length)},${floor}`;
    fill(this.element, rules, marks, svg('polygon', { points: area }), svg('polyline', { points }));

    this.element.ariaLabel =
      losses.length > 0
        ? `Loss curve, from ${formatLoss(losses[0])} to ${formatLoss(losses[losses.length - 1])} in ${losses.length} steps`
        : 'Loss curve, empty';
  }
}

/** For each `span` steps, the last of them and their mean loss. */
function meansOf(losses: readonly number[], span: number): [step: number, loss: number][] {
  return Array.from({ length: Math.ceil(losses.length / span) }, (_, index) => {
    const part = losses.slice(index * span, (index + 1) * span);
    return [index * span + part.length, part.reduce((total, loss) => total + loss) / part.length];
  });
}

/** Up to seven round whole numbers from 0 to `end`. */
function ticks(end: number): number[] {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(end / 6)));
  const gap = power * ([1, 2, 5].find((factor) => factor * power * 6 >= end) ?? 10);
  return Array.from({ length: Math.floor(end / gap) + 1 }, (_, index) => index * gap);
}
