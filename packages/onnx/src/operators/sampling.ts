// The operators that read an image between its pixels, at places that are themselves tensors.

import { concat, stack, type Tensor, where, zeros } from '@tensorloom/core';
import { range, sizeOf } from '@tensorloom/core/toolkit';
import { flag, float, ignored, int, oneOf, string } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';
import { FLOATS, factorsFor, mergeFrom, positions, sliceAlong, widened, withTrailing } from './common.js';
import { countWindows, slidesOf, WINDOW } from './windows.js';

/** A neighbour along one axis, and its share of the result. */
interface Tap {
  readonly index: Tensor;
  readonly weight: Tensor;
}

const CUBIC = -0.75;

function tapsAround(place: Tensor, mode: string): Tap[] {
  if (mode === 'nearest') return [{ index: place.round(), weight: factorsFor(place, [1]) }];
  const first = place.floor();
  return (mode.endsWith('linear') ? [0, 1] : [-1, 0, 1, 2]).map((step) => {
    const index = first.add(step);
    const gap = step > 0 ? index.sub(place) : place.sub(index);
    if (mode.endsWith('linear')) return { index, weight: gap.neg().add(1) };
    const inner = () =>
      gap
        .mul(CUBIC + 2)
        .sub(CUBIC + 3)
        .mul(gap.square())
        .add(1);
    return { index, weight: step === 0 || step === 1 ? inner() : gap.sub(1).mul(gap.sub(2).square()).mul(CUBIC) };
  });
}

/**
 * What each combination of taps adds to the samples of x, `[batch, channels, ...lengths]`. The taps are `[batch, samples]`, and
 * the results `[batch, channels, samples]`. Outside x there are zeros.
 */
function contributions(x: Tensor, perAxis: readonly Tap[][]): Tensor[] {
  const corners = perAxis
    .map((taps, axis) =>
      taps.map(({ index, weight }) => {
        const inside = index.cast('int32').clamp(0, x.shape[2 + axis] - 1);
        return { index: inside, weight: where(index.equal(inside), weight, 0) };
      }),
    )
    .reduce((outer, taps, axis) =>
      outer.flatMap((a) =>
        taps.map((b) => ({ index: a.index.mul(x.shape[2 + axis]).add(b.index), weight: a.weight.mul(b.weight) })),
      ),
    );
  const flat = mergeFrom(x, 2);
  return corners.map(({ index, weight }) => flat.takeAlongAxis(index.unsqueeze(1), 2).mul(weight.unsqueeze(1)));
}

const sumOf = (parts: Tensor[]) => parts.reduce((a, b) => a.add(b));

function reflected(place: Tensor, low: number, high: number): Tensor {
  if (high === low) return place.mul(0);
  const phase = place.sub(low).remainder(2 * (high - low));
  return phase.minimum(phase.neg().add(2 * (high - low))).add(low);
}

export const SAMPLING: OperatorTable = {
  GridSample: operator({
    inputs: ['tensor', 'tensor'],
    attributes: {
      align_corners: flag(false),
      mode: oneOf('linear', 'nearest', 'cubic', 'bilinear', 'bicubic'),
      padding_mode: oneOf('zeros', 'border', 'reflection'),
    },
    accepts: FLOATS,
    run([x, grid], { align_corners, mode, padding_mode }) {
      const margin = align_corners ? 0 : 0.5;
      const perAxis = x.shape.slice(2).map((length, axis) => {
        const unit = mergeFrom(widened(grid).slice('...', -1 - axis), 1).add(1);
        const place = align_corners ? unit.div(2).mul(length - 1) : unit.mul(length).sub(1).div(2);
        const bounded = (each: Tensor) => {
          if (padding_mode === 'zeros') return each;
          return (padding_mode === 'border' ? each : reflected(each, -margin, length - 1 + margin)).clamp(
            0,
            length - 1,
          );
        };
        if (!mode.endsWith('cubic')) return tapsAround(bounded(place), mode);
        return tapsAround(place, mode).map(({ index, weight }) => ({ index: bounded(index), weight }));
      });
      return sumOf(contributions(x, perAxis)).reshape([...x.shape.slice(0, 2), ...grid.shape.slice(1, -1)]);
    },
  }),
  AffineGrid: operator({
    inputs: ['tensor', 'numbers'],
    attributes: { align_corners: flag(false) },
    accepts: FLOATS,
    run([theta, [batch, , ...lengths]], { align_corners }) {
      const rank = lengths.length;
      const coordinates = lengths.map((length, axis) => {
        const at = (i: number) => (align_corners ? (2 * i) / Math.max(length - 1, 1) : (2 * i + 1) / length) - 1;
        return withTrailing(factorsFor(theta, range(length).map(at)), rank - 1 - axis).broadcastTo(lengths);
      });
      const points = stack([...coordinates.reverse(), factorsFor(theta, [1]).broadcastTo(lengths)], -1);
      return points
        .reshape([sizeOf(lengths), rank + 1])
        .matmul(widened(theta).transpose())
        .reshape([batch, ...lengths, rank]);
    },
  }),
  RoiAlign: operator({
    inputs: ['tensor', 'numbers', 'numbers'],
    attributes: {
      coordinate_transformation_mode: string(null),
      mode: oneOf('avg', 'max'),
      output_height: int(1),
      output_width: int(1),
      sampling_ratio: int(0),
      spatial_scale: float(1),
    },
    accepts: FLOATS,
    run([x, corners, items], values, { opset, device }) {
      const bins = [values.output_height, values.output_width];
      const isCentred = (values.coordinate_transformation_mode ?? (opset >= 16 && 'half_pixel')) === 'half_pixel';
      const channels = x.shape[1];
      const regions = items.map((item, region) => {
        const [rows, columns] = bins.map((count, axis) => {
          const [start, end] = [1, 3].map(
            (i) => corners[4 * region + i - axis] * values.spatial_scale - (isCentred ? 0.5 : 0),
          );
          const [size, length] = [isCentred ? end - start : Math.max(end - start, 1), x.shape[2 + axis]];
          const samples = count * (values.sampling_ratio || Math.max(Math.ceil(size / count), 0));
          // Within a pixel of the image, a sample takes the edge's value.
          return range(samples)
            .map((i) => start + ((i + 0.5) * size) / samples)
            .map((place) => (place < -1 || place > length ? -2 : Math.min(Math.max(place, 0), length - 1)));
        });
        if (rows.length * columns.length === 0) return zeros([1, channels, ...bins], { dtype: x.dtype, device });
        const places = [rows.flatMap((row) => columns.map(() => row)), rows.flatMap(() => columns)];
        const parts = contributions(
          x.slice(item).unsqueeze(0),
          places.map((list) => tapsAround(factorsFor(x, list).unsqueeze(0), 'linear')),
        );
        const shape = [1, channels, bins[0], rows.length / bins[0], bins[1], columns.length / bins[1]];
        if (values.mode === 'avg') return sumOf(parts).reshape(shape).mean([3, 5]);
        return parts
          .reduce((a, b) => a.maximum(b))
          .reshape(shape)
          .max([3, 5]);
      });
      return regions.length > 0 ? concat(regions) : zeros([0, channels, ...bins], { device });
    },
  }),
  DeformConv: operator({
    inputs: ['tensor', 'tensor', 'tensor', 'tensor?', 'tensor?'],
    attributes: {
      dilations: WINDOW.dilations,
      pads: WINDOW.pads,
      strides: WINDOW.strides,
      group: int(1),
      offset_group: int(1),
      kernel_shape: ignored,
    },
    accepts: FLOATS,
    run([x, weight, offsets, bias, mask], values, { device }) {
      const [[batch, channels, ...lengths], [outputs, , ...kernel]] = [x.shape, weight.shape];
      const slides = slidesOf(lengths, kernel, { ...values, auto_pad: 'NOTSET' });
      const [rank, counts, items] = [
        slides.length,
        slides.map((slide) => countWindows(slide)),
        batch * values.offset_group,
      ];
      const shifts = widened(offsets).reshape([items, ...kernel, rank, ...counts]);
      const perAxis = slides.map(({ taps, dilation, stride, before }, axis) => {
        const inWindow = withTrailing(positions(taps, device).mul(dilation), 2 * rank - 1 - axis);
        const starts = withTrailing(positions(counts[axis], device).mul(stride).sub(before), rank - 1 - axis);
        return tapsAround(mergeFrom(sliceAlong(shifts, 1 + rank, axis).add(inWindow.add(starts)), 1), 'linear');
      });
      const samples = sumOf(contributions(x.reshape([items, channels / values.offset_group, ...lengths]), perAxis));
      const depth = weight.size / outputs;
      const columns = (mask ? samples.mul(mask.reshape([items, 1, -1])) : samples).reshape([
        batch,
        values.group,
        depth,
        -1,
      ]);
      const y = weight
        .reshape([values.group, -1, depth])
        .matmul(columns)
        .reshape([batch, outputs, ...counts]);
      return bias ? y.add(withTrailing(bias, rank)) : y;
    },
  }),
};
