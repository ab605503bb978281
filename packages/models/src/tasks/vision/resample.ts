// Resizing as Pillow does it, to the level: first across and then down, in fixed point, with bytes in between.
import { shareThread } from '@tensorloom/core/toolkit';
import type { ImageSettings, ImageSize } from '../../model/vision-model.js';
import type { RgbaImage } from './image/image.js';

const FRACTION_BITS = 22;
const ONE = 2 ** FRACTION_BITS;

const sinc = (x: number) => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

/** Each weighs a pixel by its distance, which is less than the radius. */
const FILTERS: Record<ImageSettings['filter'], { radius: number; weigh(x: number): number }> = {
  bilinear: { radius: 1, weigh: (x) => 1 - x },
  bicubic: { radius: 2, weigh: (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4)) },
  lanczos: { radius: 3, weigh: (x) => sinc(x) * sinc(x / 3) },
};

/** The pixels along one axis that make a new one. */
interface Taps {
  readonly first: number;
  readonly weights: Int32Array;
}

/** For the middle `kept` of the `resized` pixels that `length` become. A place beyond those has no taps, and so is black. */
function tapsOf(length: number, resized: number, kept: number, filter: ImageSettings['filter']): Taps[] {
  const { radius, weigh } = FILTERS[filter];
  const step = length / resized;
  // A filter widens as the image shrinks, so that every pixel counts.
  const spread = Math.max(step, 1);
  return Array.from({ length: kept }, (_, index) => {
    const place = index + Math.floor((resized - kept) / 2);
    const center = (place + 0.5) * step;
    const edge = (side: number) => Math.min(length, Math.max(0, Math.trunc(center + side * radius * spread + 0.5)));
    const first = edge(-1);
    const count = place < 0 || place >= resized ? 0 : edge(1) - first;
    const weights = Float64Array.from({ length: count }, (_, tap) => {
      const distance = Math.abs(first + tap - center + 0.5) / spread;
      return distance < radius ? weigh(distance) : 0;
    });
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return { first, weights: Int32Array.from(weights, (weight) => (weight / total) * ONE + Math.sign(weight) / 2) };
  });
}

/** Resizes each row from `top` to `bottom`, and gives them as columns. Done twice, that resizes both axes. */
async function resizeRows({ data, width }: RgbaImage, taps: Taps[], top: number, bottom: number): Promise<RgbaImage> {
  const rows = bottom - top;
  const turned = new Uint8ClampedArray(4 * rows * taps.length);
  for (let row = 0; row < rows; row++) {
    if (row % 64 === 0) await shareThread();
    for (let column = 0; column < taps.length; column++) {
      const { first, weights } = taps[column];
      let red = ONE / 2;
      let green = ONE / 2;
      let blue = ONE / 2;
      for (let tap = 0, at = 4 * ((top + row) * width + first); tap < weights.length; tap++, at += 4) {
        red += weights[tap] * data[at];
        green += weights[tap] * data[at + 1];
        blue += weights[tap] * data[at + 2];
      }
      const to = 4 * (column * rows + row);
      turned[to] = red >> FRACTION_BITS;
      turned[to + 1] = green >> FRACTION_BITS;
      turned[to + 2] = blue >> FRACTION_BITS;
    }
  }
  return { data: turned, width: rows, height: taps.length };
}

/** The middle of an image at another size, without its alpha. Only that part is computed, so a thin image costs no more. */
export async function resizeAndCrop(
  image: RgbaImage,
  resized: ImageSize,
  kept: ImageSize,
  filter: ImageSettings['filter'],
): Promise<RgbaImage> {
  const across = tapsOf(image.width, resized.width, kept.width, filter);
  const down = tapsOf(image.height, resized.height, kept.height, filter);
  const top = down[0].first;
  const bottom = down.reduce((most, { first, weights }) => Math.max(most, first + weights.length), top);
  const turned = await resizeRows(image, across, top, bottom);
  const fromTop = down.map(({ first, weights }) => ({ first: first - top, weights }));
  return resizeRows(turned, fromTop, 0, kept.width);
}
