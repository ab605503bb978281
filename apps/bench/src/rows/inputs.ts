// The seeded inputs. Each value is a hash of its position, so the check can have any element without holding them all.
// torch_worker.py makes the same values.
import { type DType, sizeOf, type Workload } from './workload.js';

const SEED = 20240229;
/** Inputs are windows on one stream, this far apart. A prime, so that no two of their rows line up. */
const INPUT_STRIDE = 100003;

export function hash(position: number): number {
  let bits = Math.imul(position + SEED, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  return Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35) >>> 0;
}

/** Uniform in [-1, 1), and exact in `dtype`, so that no contender's rounding changes its inputs. */
function streamValue(position: number, dtype: DType): number {
  return dtype === 'float16' ? (hash(position) >>> 21) / 2 ** 10 - 1 : (hash(position) >>> 8) / 2 ** 23 - 1;
}

/** Gives an element by its row-major index. */
export type Elements = (index: number) => number;

export function inputElements({ inputs, dtype }: Workload): Elements[] {
  return inputs.map((_, input) => (index) => streamValue(input * INPUT_STRIDE + index, dtype));
}

const streams = { float32: new Float32Array(), float16: new Float32Array() };

/** Views of one array that all rows share, which must not be written to. */
export function inputArrays({ inputs, dtype }: Workload): Float32Array<ArrayBuffer>[] {
  const ends = inputs.map((shape, input) => input * INPUT_STRIDE + sizeOf(shape));
  const known = streams[dtype];
  if (known.length < Math.max(...ends)) {
    const longer = new Float32Array(Math.max(...ends));
    longer.set(known);
    for (let i = known.length; i < longer.length; i++) longer[i] = streamValue(i, dtype);
    streams[dtype] = longer;
  }
  return ends.map((end, input) => streams[dtype].subarray(input * INPUT_STRIDE, end));
}
