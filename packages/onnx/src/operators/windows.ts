// What convolution and pooling share: a window that slides over the axes after the batch and the channels.

import { type Shape, ShapeError } from '@tensorloom/core';
import { formatShape } from '@tensorloom/core/toolkit';
import { ints, oneOf } from '../definition/attributes.js';
import type { ValuesOf } from '../definition/operator.js';

export const WINDOW = {
  auto_pad: oneOf('NOTSET', 'VALID', 'SAME_UPPER', 'SAME_LOWER'),
  dilations: ints([]),
  pads: ints([]),
  strides: ints([]),
};

/** How a window slides along one axis. */
export interface Slide {
  readonly length: number;
  readonly taps: number;
  readonly stride: number;
  readonly dilation: number;
  /** The length that one window covers. */
  readonly extent: number;
  readonly before: number;
  readonly after: number;
}

export function slidesOf(lengths: Shape, kernel: Shape, attributes: ValuesOf<typeof WINDOW>): Slide[] {
  const { auto_pad, dilations, pads, strides } = attributes;
  const rank = kernel.length;
  const counts = [dilations.length, pads.length / 2, strides.length];
  if (lengths.length !== rank || counts.some((count) => count !== 0 && count !== rank)) {
    throw new ShapeError(`the window ${formatShape(kernel)} and its attributes do not suit ${formatShape(lengths)}`);
  }
  return lengths.map((length, axis) => {
    const [taps, stride, dilation] = [kernel[axis], strides[axis] ?? 1, dilations[axis] ?? 1];
    const slide = { length, taps, stride, dilation, extent: (taps - 1) * dilation + 1 };
    if (auto_pad === 'NOTSET') return { ...slide, before: pads[axis] ?? 0, after: pads[rank + axis] ?? 0 };
    const needed = (Math.ceil(length / stride) - 1) * stride + slide.extent - length;
    return { ...slide, ...sharePadding(auto_pad === 'VALID' ? 0 : Math.max(needed, 0), auto_pad === 'SAME_UPPER') };
  });
}

/** An odd total leaves one side with more. */
export function sharePadding(total: number, isMoreAfter: boolean): Pick<Slide, 'before' | 'after'> {
  const less = Math.floor(total / 2);
  return isMoreAfter ? { before: less, after: total - less } : { before: total - less, after: less };
}

/** With `ceil`, a last window may hang over the end, as long as it does not start in the padding. */
export function countWindows({ length, before, after, extent, stride }: Slide, ceil = false): number {
  const steps = (before + length + after - extent) / stride;
  const count = ceil ? Math.min(Math.ceil(steps) + 1, Math.ceil((before + length) / stride)) : Math.floor(steps) + 1;
  if (count < 1) throw new ShapeError(`a window that covers ${extent} does not fit a length of ${length}`);
  return count;
}
