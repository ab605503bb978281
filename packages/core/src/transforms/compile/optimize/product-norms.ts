import { isContiguous } from '../../../data/layout.js';
import { sizeOf } from '../../../data/shape.js';
import type { NormKernel } from '../../../kernel/fused-kernels.js';
import { formulasOf } from '../../../kernel/kinds.js';
import type { Step } from '../../../tensor/step.js';
import { asProjection, changed, operandsOf } from './projections.js';
import { seenThrough } from './readdress.js';
import { type Demands, delayTest, readersOf } from './rules.js';

/** Drops each norm whose readers are all products that can work it out for themselves. With few rows, that beats a dispatch. */
export function fuseProductNorms(steps: readonly Step[], demands: Demands): Step[] {
  const canDelay = delayTest(steps);
  const readers = readersOf(steps);
  const fused: (Step | undefined)[] = [...steps];
  for (const [from, norm] of steps.entries()) {
    const { kernel, outputs } = norm;
    if (kernel.kind !== 'norm' || formulasOf(kernel).length > 0 || demands.stored.has(outputs[0])) continue;
    const places = readers.get(outputs[0]) ?? [];
    const products = places.map((place) => canDelay(norm, from, place) && withNorm(fused[place] as Step, norm, kernel));
    if (!products.every((product) => product)) continue;
    for (const [index, place] of places.entries()) fused[place] = products[index] as Step;
    fused[from] = undefined;
  }
  return fused.filter((step) => step !== undefined);
}

function withNorm(reader: Step, norm: Step, kernel: NormKernel): Step | undefined {
  const product = asProjection(reader);
  const [output] = norm.outputs;
  if (product?.kernel.norm !== 'none' || product.inputs.lastIndexOf(output) !== 0 || product.base === output) {
    return undefined;
  }
  const { x } = operandsOf(product);
  // The last loop of a packed weight only leads from one end of a range to the other.
  const { summedLoops } = product.kernel;
  const alongSum = (list: readonly number[]) => list.slice(-summedLoops).slice(0, 3);
  const row = { shape: alongSum(x.shape), strides: alongSum(x.strides), offset: x.offset };
  const readsWholeRows = isContiguous(row) && sizeOf(row.shape) === kernel.shape.at(-1);
  const moved = readsWholeRows && seenThrough(kernel, x.shape, x);
  if (!moved) return undefined;

  const { x: source, weight: normWeight, bias: normBias } = operandsOf({ ...norm, kernel: moved });
  return changed(product, {
    settings: { norm: kernel.centered ? 'layerNorm' : 'rmsNorm' },
    operands: { x: source, normWeight, normBias },
    eps: norm.scalars[0],
  });
}
