// Resizing as Pillow does it, to the level: one axis and then the other, in fixed point, with bytes in between.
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

/** The same taps, counted from the first pixel that any of them reads, and taps that only name each pixel that they read. */
function narrowed(taps: readonly Taps[]): { later: Taps[]; read: Taps[] } {
  const start = taps[0].first;
  const end = taps.reduce((most, { first, weights }) => Math.max(most, first + weights.length), start);
  return { later: taps.map(({ first, weights }) => ({ first: first - start, weights })), read: unchanged(start, end) };
}

function unchanged(start: number, end: number): Taps[] {
  const weights = Int32Array.of(ONE);
  return Array.from({ length: end - start }, (_, index) => ({ first: start + index, weights }));
}

/** Filters along one axis. Along the other, each new pixel comes from its first tap. */
async function filterAlong(
  axis: 'across' | 'down',
  image: RgbaImage,
  across: Taps[],
  down: Taps[],
): Promise<RgbaImage> {
  const { data, width } = image;
  const step = axis === 'across' ? 4 : 4 * width;
  const filtered = new Uint8ClampedArray(4 * across.length * down.length);
  for (let y = 0; y < down.length; y++) {
    if (y % 16 === 0) await shareThread();
    for (let x = 0; x < across.length; x++) {
      const { weights } = axis === 'across' ? across[x] : down[y];
      let red = ONE / 2;
      let green = ONE / 2;
      let blue = ONE / 2;
      for (let tap = 0, at = 4 * (down[y].first * width + across[x].first); tap < weights.length; tap++, at += step) {
        red += weights[tap] * data[at];
        green += weights[tap] * data[at + 1];
        blue += weights[tap] * data[at + 2];
      }
      const to = 4 * (y * across.length + x);
      filtered[to] = red >> FRACTION_BITS;
      filtered[to + 1] = green >> FRACTION_BITS;
      filtered[to + 2] = blue >> FRACTION_BITS;
    }
  }
  return { data: filtered, width: across.length, height: down.length };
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
  // The order shows in the rounding. Pillow 13 goes down first when that takes away far more pixels.
  const isDownFirst = image.height - resized.height > Math.max(0, 2 * (image.width - resized.width));
  const { read, later } = narrowed(isDownFirst ? across : down);
  return isDownFirst
    ? filterAlong('across', await filterAlong('down', image, read, down), later, unchanged(0, kept.height))
    : filterAlong('down', await filterAlong('across', image, across, read), unchanged(0, kept.width), later);
}
