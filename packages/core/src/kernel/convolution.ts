import { scalarTypeOf } from '../data/dtype.js';
import { sizeOf } from '../data/shape.js';
import type { Bound } from './derived.js';
import type { ConvolutionGradientKernel, ConvolutionKernel } from './fused-kernels.js';
import type { MatmulKernel } from './kernel.js';
import { withLoops } from './loops.js';

/**
 * Either kind of convolution. Both are a product for each group, of `inputs[0]` and a matrix of the windows of `inputs[1]`: loop 1
 * is its m, the next three are its n, and the three after those its k.
 */
export type SlidingKernel = ConvolutionKernel | ConvolutionGradientKernel;

/** Three loops that count along one side of a matrix of windows: the batch, rows and columns, or the inputs and taps. */
export interface WindowCounter {
  readonly lengths: readonly number[];
  /** The elements from one step of the first loop to the next. */
  readonly stride: number;
  /** How far a step of the second loop moves down the image, and a step of the third across it. */
  readonly moves: readonly number[];
}

/** A matrix that is never stored. The element of a pixel and a tap is where the two lead together, or zero outside the image. */
export interface Windows {
  readonly pixels: WindowCounter;
  readonly taps: WindowCounter;
  /** Each of these is along the height, and then along the width. */
  readonly padding: readonly number[];
  readonly size: readonly number[];
  readonly strides: readonly number[];
}

/** The windows of `x`. The pixels are a convolution's n and the taps its k, and in the gradient it is the other way round. */
export function windowsOfInput({ kind, shape, inputs, stride, dilation, padding }: SlidingKernel): Windows {
  const { strides } = inputs[1];
  const [pixels, taps] = kind === 'convolution' ? [2, 5] : [5, 2];
  return {
    pixels: { lengths: shape.slice(pixels, pixels + 3), stride: strides[pixels], moves: stride },
    taps: { lengths: shape.slice(taps, taps + 3), stride: strides[taps], moves: dilation },
    padding,
    size: shape.slice(8),
    strides: strides.slice(8),
  };
}

/** The cotangent as windows with one tap for each output, so that the code that reads `x` serves for it too. */
export function windowsOfCotangent({ shape, inputs: [{ strides }] }: SlidingKernel): Windows {
  return {
    pixels: { lengths: shape.slice(5, 8), stride: strides[5], moves: [1, 1] },
    taps: { lengths: [shape[1], 1, 1], stride: strides[1], moves: [1, 1] },
    padding: [0, 0],
    size: shape.slice(6, 8),
    strides: strides.slice(6, 8),
  };
}

/**
 * The kernel's results and epilogue as those of a product over `[groups, outputs, ...n, k]`. Of the factors only a weight is a matrix
 * there. The windows and the cotangent keep their strides along the groups, and in a convolution the batch.
 */
export function productOfWindows(kernel: Bound<SlidingKernel>): Bound<MatmulKernel> {
  const type = scalarTypeOf(kernel.inputs[1].dtype);
  const { shape, epilogue = [{ op: 'accumulator', type }] } = kernel;
  const loops = [...shape.slice(0, 5), sizeOf(shape.slice(5, 8))];
  const nest = withLoops(kernel, loops, ({ strides }) => ({ strides: [...strides.slice(0, 5), 0] }));
  const inputs = nest.inputs.map((input) => {
    if (input.name === 'weight') return { ...input, strides: input.strides.with(-1, 1) };
    const isWindows = input.name && kernel.kind === 'convolutionGradient';
    return isWindows ? { ...input, strides: [input.strides[0], 0, 0, 0, 0, 0] } : input;
  });
  return { ...nest, kind: 'matmul', type, inputs, epilogue };
}
