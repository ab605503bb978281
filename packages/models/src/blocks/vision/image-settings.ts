import type { ModelFolder } from '../../model/architecture.js';
import type { Config } from '../../model/config.js';
import type { ImageSettings, ImageSize } from '../../model/vision-model.js';

/** Far beyond any published model. */
const MAX_SIDE = 4096;

/** By Pillow's numbers. */
const FILTERS: Record<number, ImageSettings['filter'] | undefined> = { 1: 'lanczos', 2: 'bilinear', 3: 'bicubic' };

/** From this size on, ConvNeXt's processor squeezes an image into the square, and crops nothing. */
const SQUEEZED_FROM = 384;

const HALVES = [0.5, 0.5, 0.5];
const CLIP = {
  size: 224,
  crop: 224,
  isSquare: false,
  resample: 3,
  mean: [0.48145466, 0.4578275, 0.40821073],
  std: [0.26862954, 0.26130258, 0.27577711],
};

/** The defaults of transformers' image processors, by how their names start. `isSquare` is what one number for a size means. */
const PROCESSORS = {
  ViT: { size: 224, crop: 0, isSquare: true, resample: 2, mean: HALVES, std: HALVES },
  DeiT: { size: 256, crop: 224, isSquare: true, resample: 3, mean: HALVES, std: HALVES },
  Bit: CLIP,
  CLIP,
  ConvNext: { size: 384, crop: 0, isSquare: false, resample: 3, mean: HALVES, std: HALVES },
};

/** One of transformers' image processors, by how its name starts. */
export type ImageProcessor = keyof typeof PROCESSORS;

/** What a folder says to do with an image, if it says anything. `usual` is the processor of a file that names none. */
export async function readImageSettings(
  folder: ModelFolder,
  usual: ImageProcessor,
): Promise<ImageSettings | undefined> {
  const nested = (await folder.optionalConfig('processor_config.json')).section('image_processor');
  const config = nested.keys().length > 0 ? nested : await folder.optionalConfig('preprocessor_config.json');
  if (config.keys().length === 0) return undefined;
  config.requireOff('do_pad', 'use_square_size', 'auto_map');
  config.requireAllOf('data_format', ['channels_first']);

  const processor = readProcessor(config, usual);
  const defaults = PROCESSORS[processor];
  const normalizes = config.flag('do_normalize', true);
  const std = normalizes ? readColors(config, 'image_std', defaults.std) : [1, 1, 1];
  if (std.includes(0)) config.refuse('image_std', 'pixels cannot be divided by 0');
  const resizes = config.flag('do_resize', true);
  const filter = FILTERS[resizes ? config.count('resample', defaults.resample) : defaults.resample];
  const settings: ImageSettings = {
    resize: resizes
      ? readSize(config, 'size', defaults.size, config.flag('default_to_square', defaults.isSquare))
      : undefined,
    filter: filter ?? config.refuse('resample', 'the supported values are 1 (Lanczos), 2 (bilinear) and 3 (bicubic)'),
    crop: config.flag('do_center_crop', defaults.crop > 0) ? readCrop(config, defaults.crop) : undefined,
    scale: config.flag('do_rescale', true) ? config.positive('rescale_factor', 1 / 255) : 1,
    mean: normalizes ? readColors(config, 'image_mean', defaults.mean) : [0, 0, 0],
    std,
  };
  return processor === 'ConvNext' ? withCropShare(config, settings) : settings;
}

function readProcessor(config: Config, usual: ImageProcessor): ImageProcessor {
  const key = config.has('image_processor_type') ? 'image_processor_type' : 'feature_extractor_type';
  const name = config.text(key, usual).replace(/(ImageProcessor|FeatureExtractor)(Fast|Pil)?$/, '');
  if (Object.hasOwn(PROCESSORS, name)) return name as ImageProcessor;
  return config.refuse(key, `the supported processors are those of ${Object.keys(PROCESSORS).join(', ')}`);
}

/** Reads a height and a width, which are one number or a list of two. */
export function readSides(config: Config, key: string, fallback: number): ImageSize {
  const value = config.toJSON()[key];
  const sides = Array.isArray(value) ? value : [value, value];
  if (sides.length !== 2) config.refuse(key, 'it must be a number, or a height and a width');
  const [height, width] = sides.map((side) => config.with({ [key]: side }).size(key, fallback, MAX_SIDE));
  return { height, width };
}

function readSize(config: Config, key: string, fallback: number, isSquare: boolean): ImageSettings['resize'] {
  const value = config.toJSON()[key] ?? fallback;
  if (Array.isArray(value) || (typeof value !== 'object' && isSquare)) return readSides(config, key, fallback);
  if (typeof value !== 'object') return { shortestEdge: config.size(key, fallback, MAX_SIDE) };
  const size = config.section(key);
  const side = (name: string) => size.size(name, 0, MAX_SIDE);
  const names = size
    .keys()
    .filter((name) => size.has(name))
    .sort()
    .join();
  if (names === 'height,width') return { height: side('height'), width: side('width') };
  if (names === 'shortest_edge') return { shortestEdge: side('shortest_edge') };
  return config.refuse(key, 'it must have a height and a width, or only a shortest_edge');
}

function readCrop(config: Config, fallback: number): ImageSize {
  const crop = readSize(config, 'crop_size', fallback, true);
  return crop && 'width' in crop ? crop : config.refuse('crop_size', 'it must have a height and a width');
}

function readColors(config: Config, key: string, fallback: readonly number[]): number[] {
  const value = config.toJSON()[key] ?? fallback;
  const colors = Array.isArray(value) ? [...value] : [value, value, value];
  if (colors.length === 3 && colors.every(Number.isFinite)) return colors;
  return config.refuse(key, 'it must be a number, or one for each of red, green and blue');
}

/** For ConvNeXt's processor the size is that of the crop, and `crop_pct` is its share of the resized image's shorter side. */
function withCropShare(config: Config, settings: ImageSettings): ImageSettings {
  if (!settings.resize) return settings;
  if (!('shortestEdge' in settings.resize)) config.refuse('size', 'this processor needs a shortest_edge');
  if (settings.crop)
    config.refuse('do_center_crop', 'this processor crops by crop_pct, and a second crop is not supported');
  const side = settings.resize.shortestEdge;
  const square = { height: side, width: side };
  if (side >= SQUEEZED_FROM) return { ...settings, resize: square };
  const shortestEdge = Math.trunc(side / config.positive('crop_pct', 0.875));
  if (shortestEdge < 1 || shortestEdge > MAX_SIDE)
    config.refuse('crop_pct', `images would be resized to ${shortestEdge} pixels`);
  return { ...settings, resize: { shortestEdge }, crop: square };
}
