import { ShapeError, type Tensor, where } from '@tensorloom/core';
import { formatShape, isFloat, range } from '@tensorloom/core/toolkit';
import { flag, float, ints, oneOf } from '../definition/attributes.js';
import { type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import type { ElementType } from '../file/element-types.js';
import { factorsFor, fromFront, integers, limitsOf, widened, withTrailing } from './common.js';

/** One axis, with its old and new lengths, and the part of it that `tf_crop_and_resize` takes. */
interface Resized {
  readonly axis: number;
  readonly from: number;
  readonly to: number;
  readonly scale: number;
  readonly crop: readonly [start: number, end: number];
}

/** ONNX Runtime finds places in float32, and its roundings decide which neighbour is the nearest. */
const single = Math.fround;

const halfPixel = (index: number, { scale }: Resized) => single((index + 0.5) / single(scale)) - 0.5;

/** Where in the old axis each new element lies. */
const PLACES = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (index: number, each: Resized) =>
    (each.from - each.to / each.scale) / 2 + halfPixel(index, each),
  pytorch_half_pixel: (index: number, each: Resized) => (each.to > 1 ? halfPixel(index, each) : 0),
  tf_half_pixel_for_nn: (index: number, each: Resized) => halfPixel(index, each) + 0.5,
  align_corners: (index: number, { from, to }: Resized) => (to > 1 ? (index * (from - 1)) / (to - 1) : 0),
  asymmetric: (index: number, { scale }: Resized) => index / single(scale),
  tf_crop_and_resize: (index: number, { from, to, crop: [start, end] }: Resized) =>
    (start + (end - start) * (to > 1 ? index / (to - 1) : 0.5)) * (from - 1),
};

const NEAREST = {
  round_prefer_floor: (place: number) => Math.ceil(place - 0.5),
  round_prefer_ceil: Math.round,
  floor: Math.floor,
  ceil: Math.ceil,
};

const keysOf = <Key extends string>(table: Record<Key, unknown>) => Object.keys(table) as Key[];

const RESIZE = {
  mode: oneOf('nearest', 'linear', 'cubic'),
  coordinate_transformation_mode: oneOf(...keysOf(PLACES)),
  nearest_mode: oneOf(...keysOf(NEAREST)),
  antialias: flag(false),
  cubic_coeff_a: float(-0.75),
  exclude_outside: flag(false),
  extrapolation_value: float(0),
  axes: ints(null),
  keep_aspect_ratio_policy: oneOf('stretch', 'not_larger', 'not_smaller'),
};
type Settings = Omit<ValuesOf<typeof RESIZE>, 'axes' | 'keep_aspect_ratio_policy'>;

/** Keys's cubic kernel. */
function cubic(distance: number, a: number): number {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance ** 2 + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) ** 2 : 0;
}

/** For each place, the same number of neighbours and their weights. */
function tapsOf(places: number[], { from, scale }: Resized, settings: Settings) {
  const isCubic = settings.mode === 'cubic';
  const squeeze = settings.antialias ? Math.min(scale, 1) : 1;
  const reach = Math.ceil((isCubic ? 2 : 1) / squeeze);
  const [count, offsets] = [2 * reach, range(2 * reach)];
  const [sources, weights] = [new Int32Array(places.length * count), new Float64Array(places.length * count)];
  for (const [i, place] of places.entries()) {
    const first = Math.floor(place) - reach + 1;
    const raw = offsets.map((offset) => {
      const source = first + offset;
      const distance = Math.abs(source - place) * squeeze;
      sources[i * count + offset] = Math.min(Math.max(source, 0), from - 1);
      if (settings.exclude_outside && (source < 0 || source >= from)) return 0;
      return isCubic ? cubic(distance, settings.cubic_coeff_a) : Math.max(1 - distance, 0);
    });
    const total = raw.reduce((a, b) => a + b) || 1;
    weights.set(
      raw.map((weight) => weight / total),
      i * count,
    );
  }
  return { sources, weights, shape: [places.length, count] };
}

const placesOf = (each: Resized, settings: Settings) =>
  range(each.to).map((index) => single(PLACES[settings.coordinate_transformation_mode](index, each)));

function resizeAxis(x: Tensor, each: Resized, settings: Settings): Tensor {
  const { axis, from, to } = each;
  const places = placesOf(each, settings);
  if (from === to && places.every((place, index) => place === index)) return x;
  if (settings.mode === 'nearest') {
    const sources = places.map((place) => Math.min(Math.max(NEAREST[settings.nearest_mode](place), 0), from - 1));
    return x.take(integers(sources, x.device), axis);
  }
  const { sources, weights, shape } = tapsOf(places, each, settings);
  const neighbours = widened(x).take(integers(sources, x.device).reshape(shape), axis);
  return neighbours.mul(withTrailing(factorsFor(x, weights).reshape(shape), x.ndim - 1 - axis)).sum(axis + 1);
}

function resize(x: Tensor, axes: readonly Resized[], settings: Settings, type: ElementType): Tensor {
  let y = axes.reduceRight((y, each) => resizeAxis(y, each, settings), x);
  for (const each of settings.coordinate_transformation_mode === 'tf_crop_and_resize' ? axes : []) {
    const outside = placesOf(each, settings).map((place) => Number(place < 0 || place > each.from - 1));
    const isOutside = withTrailing(integers(outside, x.device), x.ndim - 1 - each.axis).notEqual(0);
    y = where(isOutside, settings.extrapolation_value, y);
  }
  return isFloat(x.dtype) || !isFloat(y.dtype) ? y : y.round().clamp(...limitsOf(type));
}

function byScales(x: Tensor, axes: readonly number[], scales: readonly number[]): Resized[] {
  if (scales.length !== axes.length || !scales.every((scale) => scale > 0)) {
    throw new ShapeError(
      `it needs a positive scale or size for each of ${axes.length} axes of ${formatShape(x.shape)}`,
    );
  }
  return axes.map((axis, i) => {
    const [from, scale] = [x.shape[axis], scales[i]];
    return { axis, from, to: Math.floor(single(from * scale)), scale, crop: [0, 1] };
  });
}

function bySizes(x: Tensor, axes: readonly number[], sizes: number[], policy: string): Resized[] {
  const ratios = sizes.map((size, i) => size / x.shape[axes[i]] || 1);
  const shared = policy === 'stretch' ? undefined : Math[policy === 'not_larger' ? 'min' : 'max'](...ratios);
  return byScales(x, axes, shared ? ratios.map(() => shared) : ratios).map((each, i) => ({
    ...each,
    to: shared ? Math.round(each.from * shared) : sizes[i],
  }));
}

/** `Upsample`, and `Resize` in opset 10. */
const upsample = (since: number) =>
  operator({
    since,
    inputs: ['tensor', 'numbers'],
    attributes: { mode: oneOf('nearest', 'linear') },
    formerAttributes: { scales: 1 },
    run([x, scales], { mode }, { types }) {
      const fixed = { antialias: false, cubic_coeff_a: 0, exclude_outside: false, extrapolation_value: 0, mode };
      return byScales(x, range(x.ndim), scales).reduceRight((y, each) => {
        const nearest_mode = each.scale < 1 ? 'ceil' : 'floor';
        const settings = { ...fixed, coordinate_transformation_mode: 'asymmetric', nearest_mode } as const;
        return resize(y, [each], settings, types[0] as ElementType);
      }, x);
    },
  });

export const RESIZING: OperatorTable = {
  Upsample: upsample(7),
  Resize: [
    upsample(10),
    operator({
      since: 11,
      inputs: ['tensor', 'numbers?', 'numbers?', 'numbers?'],
      attributes: RESIZE,
      run([x, roi = [], scales = [], sizes = []], values, { types }) {
        const axes = values.axes?.map((axis) => fromFront(axis, x.ndim)) ?? range(x.ndim);
        const resized =
          sizes.length > 0 ? bySizes(x, axes, sizes, values.keep_aspect_ratio_policy) : byScales(x, axes, scales);
        const cropped = resized.map(
          (each, i): Resized => ({ ...each, crop: [roi[i] ?? 0, roi[axes.length + i] ?? 1] }),
        );
        return resize(x, cropped, values, types[0] as ElementType);
      },
    }),
  ],
};
