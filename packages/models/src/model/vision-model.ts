import type { Device, Tensor } from '@tensorloom/core';
import type { Module } from '@tensorloom/nn';

/** In pixels. */
export interface ImageSize {
  readonly height: number;
  readonly width: number;
}

/** The steps that make a model's input of an image, in their order. */
export interface ImageSettings {
  /** To one size, or so that the shorter side has a length and the shape is kept. */
  readonly resize?: ImageSize | { readonly shortestEdge: number };
  readonly filter: 'bilinear' | 'bicubic' | 'lanczos';
  /** Keeps the middle. A smaller image gets a black border. */
  readonly crop?: ImageSize;
  /** A level from 0 to 255 becomes `(level * scale - mean) / std`, with the mean and the deviation of red, green or blue. */
  readonly scale: number;
  readonly mean: readonly number[];
  readonly std: readonly number[];
}

/** A model of images, with or without a head that classifies them. Pixels are floats, `[batch, channels, height, width]`. */
export interface VisionModel extends Module {
  readonly device: Device;
  /** The name of each logit. A model without a head has none. */
  readonly labels: readonly string[];
  /** What its `preprocessor_config.json` says, if it has that file and takes red, green and blue. */
  readonly imageSettings: ImageSettings | undefined;
  /** Pixels to the head's logits, `[batch, labels]`, or without a head to the last hidden state. */
  forward(pixels: Tensor): Tensor;
  /** Pixels to the last hidden state: `[batch, 1 + patches, width]`, or of a ResNet `[batch, width, rows, columns]`. */
  encode(pixels: Tensor): Tensor;
  /** The last hidden state to one vector for each image, `[batch, width]`, which transformers calls `pooler_output`. */
  pool(states: Tensor): Tensor;
}
