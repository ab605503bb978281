import { ArgumentError } from '@tensorloom/core';
import { checkOptions, checkProgressOptions, describe, isWhole, type Rule } from '@tensorloom/core/toolkit';
import { readBytes, type Source } from '@tensorloom/io';
import { isFile } from '../../files.js';
import { blankImage, type RgbaImage, requireSize } from './image.js';

/** Pixels row by row, as in an `ImageData`. Each has a byte of grey, or of red, green and blue, and may have one of alpha. */
export interface ImagePixels {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

/** A canvas of a page, of a worker or of a library for Node. */
export interface ImageCanvas {
  readonly width: number;
  readonly height: number;
  getContext(kind: '2d'): unknown;
}

/** A PNG or JPEG file (a path, a URL, a `Blob` or its bytes), an `ImageData` or pixels like it, or a canvas. */
export type ImageSource = Source | ImagePixels | ImageCanvas;

/** Options of {@link loadImage}. */
export interface LoadImageOptions {
  signal?: AbortSignal;
}

const isCanvas = (image: unknown): image is ImageCanvas => typeof Object(image).getContext === 'function';

export const IMAGE: Rule = [
  'an image file (a path, a URL, a Blob or bytes), an ImageData or a canvas',
  (image) => isFile(image) || isCanvas(image) || ['data', 'width', 'height'].every((key) => key in Object(image)),
];

/**
 * Reads an image as 8-bit pixels, upright. A file of another format, a damaged one, or one of more than 2²⁶ pixels is a
 * `FormatError` that says what it is.
 *
 * @example
 * const { data, width, height } = await loadImage('loom.jpg');
 */
export async function loadImage(image: ImageSource, options: LoadImageOptions = {}): Promise<RgbaImage> {
  const { signal } = checkOptions('loadImage', options, ['signal']);
  checkProgressOptions('loadImage', options);
  signal?.throwIfAborted();
  return holdImage(image)(signal);
}

/** Pixels are copied at once, since a canvas may be drawn on while other images are read. A file waits for its turn. */
export function holdImage(image: ImageSource): (signal?: AbortSignal) => Promise<RgbaImage> {
  const [expected, isImage] = IMAGE;
  if (!isImage(image)) throw new ArgumentError(`The image must be ${expected}, but is ${describe(image)}`);
  if (isFile(image)) return (signal) => readFile(image, signal);
  const copy = copyPixels(isCanvas(image) ? pixelsOf(image) : image);
  return async () => copy;
}

async function readFile(source: Source, signal?: AbortSignal): Promise<RgbaImage> {
  const { name, bytes } = await readBytes(source, { expected: 'an image file', signal });
  // Loaded on first use, which keeps this package quick to import.
  const { decodeFile } = await import('./formats.js');
  const image = await decodeFile(bytes, name);
  signal?.throwIfAborted();
  return image;
}

function pixelsOf(canvas: ImageCanvas): ImagePixels {
  const { width, height } = canvas;
  requireSize('The canvas', width, height);
  let context = canvas.getContext('2d') as CanvasImageData | null;
  if (!context) {
    // WebGL or WebGPU draws on it, and only a copy can be read in this way.
    const copy = new OffscreenCanvas(width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
    copy.drawImage(canvas as OffscreenCanvas, 0, 0);
    context = copy;
  }
  return context.getImageData(0, 0, width, height);
}

function copyPixels({ data, width, height }: ImagePixels): RgbaImage {
  if (!isWhole(width, 0) || !isWhole(height, 0)) {
    throw new ArgumentError(
      `An image's width and height must be whole numbers, but are ${describe(width)} and ${describe(height)}`,
    );
  }
  requireSize('The image', width, height);
  const channels = data instanceof Uint8Array || data instanceof Uint8ClampedArray ? data.length / (width * height) : 0;
  if (![1, 2, 3, 4].includes(channels)) {
    const found = channels ? `${data.length} bytes` : describe(data);
    throw new ArgumentError(
      `An image's data must be 1 to 4 bytes for each of its ${width} × ${height} pixels, but is ${found}`,
    );
  }
  if (channels === 4) return { data: new Uint8ClampedArray(data), width, height };
  const image = blankImage(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let color = 0; color < 3; color++)
      image.data[4 * pixel + color] = data[channels * pixel + (channels === 3 ? color : 0)];
    if (channels === 2) image.data[4 * pixel + 3] = data[2 * pixel + 1];
  }
  return image;
}
