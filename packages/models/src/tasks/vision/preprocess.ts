import { ArgumentError, FormatError, ShapeError, type Tensor, tensor } from '@tensorloom/core';
import { checkOptions, checkProgressOptions, describe } from '@tensorloom/core/toolkit';
import type { ImageSettings, ImageSize, VisionModel } from '../../model/vision-model.js';
import type { RgbaImage } from './image/image.js';
import { holdImage, type ImageSource, type LoadImageOptions } from './image/load-image.js';

/** Settings that keep an image's shape would make a very thin one enormous. */
const MAX_INPUT_PIXELS = 2 ** 24;

/** One image as a model takes it: `[3, height, width]`. */
export interface Planes extends ImageSize {
  readonly values: Float32Array;
}

/**
 * Reads images, and resizes, crops and normalises them as the model's `preprocessor_config.json` says. It gives float32
 * `[images, 3, height, width]` on the model's device. Alpha is left out, as in transformers' pipelines, unless it holds the whole
 * picture.
 *
 * @example
 * const vit = await loadModel('google/vit-base-patch16-224', { kind: 'vision' });
 * const logits = vit.forward(await preprocessImages(vit, ['loom.jpg', 'shuttle.png']));
 */
export async function preprocessImages(
  model: Pick<VisionModel, 'device' | 'imageSettings'>,
  images: ImageSource | readonly ImageSource[],
  options: LoadImageOptions = {},
): Promise<Tensor> {
  const op = 'preprocessImages';
  const { signal } = checkOptions(op, options, ['signal']);
  checkProgressOptions(op, options);
  const settings = settingsOf(op, model);
  const held = (Array.isArray(images) ? [...images] : [images]).map(holdImage);
  if (held.length === 0) throw new ArgumentError(`${op}: the list of images is empty`);
  const batch: Planes[] = [];
  for (const read of held) {
    batch.push(await planesOf(await read(signal), settings));
    signal?.throwIfAborted();
  }
  const other = batch.findIndex((planes) => !haveOneSize(planes, batch[0]));
  if (other < 0) return stackPlanes(batch, model);
  const [one, another] = [batch[0], batch[other]].map(({ width, height }) => `${width} × ${height}`);
  throw new ShapeError(
    `${op}: images 0 and ${other} become ${one} and ${another} pixels, so they cannot share a batch`,
  );
}

export function settingsOf(op: string, model: Pick<VisionModel, 'imageSettings'>): ImageSettings {
  if (!('imageSettings' in Object(model))) {
    throw new ArgumentError(`${op}: the model must be of the kind 'vision', but is ${describe(model)}`);
  }
  if (model.imageSettings) return model.imageSettings;
  throw new FormatError(`${op}: the model needs a preprocessor_config.json, and must take red, green and blue`);
}

export const haveOneSize = (one: ImageSize, other: ImageSize) =>
  one.width === other.width && one.height === other.height;

function resizedSize({ width, height }: ImageSize, { resize = { width, height } }: ImageSettings): ImageSize {
  if (!('shortestEdge' in resize)) return resize;
  const scaled = (side: number) => Math.trunc((resize.shortestEdge * side) / Math.min(width, height));
  return { width: scaled(width), height: scaled(height) };
}

export async function planesOf(image: RgbaImage, settings: ImageSettings): Promise<Planes> {
  const resized = resizedSize(image, settings);
  const { width, height } = settings.crop ?? resized;
  const size = width * height;
  if (size > MAX_INPUT_PIXELS) {
    throw new FormatError(
      `An image of ${image.width} × ${image.height} pixels would reach the model as ${width} × ${height}, and the limit is ${MAX_INPUT_PIXELS}`,
    );
  }
  // Loaded on first use, which keeps this package quick to import.
  const { resizeAndCrop } = await import('./resample.js');
  const { data } = await resizeAndCrop(withVisibleDrawing(image), resized, { width, height }, settings.filter);
  const values = new Float32Array(3 * size);
  for (let color = 0; color < 3; color++) {
    const [mean, std] = [settings.mean[color], settings.std[color]];
    for (let at = 0; at < size; at++) values[color * size + at] = (data[4 * at + color] * settings.scale - mean) / std;
  }
  return { values, width, height };
}

/**
 * A drawing in one ink, such as black strokes on a canvas, may lie wholly in alpha, and would be blank without it. Such a one is put on
 * white, or on black if its ink is light. Every other image stays as transformers' pipelines see it.
 */
function withVisibleDrawing(image: RgbaImage): RgbaImage {
  const { data } = image;
  const [red, green, blue, alpha] = data;
  let hasShapes = false;
  for (let at = 4; at < data.length; at += 4) {
    if (data[at] !== red || data[at + 1] !== green || data[at + 2] !== blue) return image;
    hasShapes ||= data[at + 3] !== alpha;
  }
  if (!hasShapes) return image;
  const paper = Math.min(red, green, blue) < 128 ? 255 : 0;
  return { ...image, data: data.map((level, at) => paper + ((level - paper) * data[at | 3]) / 255) };
}

/** They must have one size. */
export function stackPlanes(batch: readonly Planes[], { device }: Pick<VisionModel, 'device'>): Tensor {
  const [{ height, width }] = batch;
  const all = new Float32Array(batch.length * 3 * height * width);
  for (const [index, { values }] of batch.entries()) all.set(values, index * values.length);
  return tensor(all, { shape: [batch.length, 3, height, width], device });
}
