import { scalarTypeOf } from '../data/dtype.js';
import { denseLayout, type Region } from '../data/layout.js';
import { sizeOf } from '../data/shape.js';
import { load, type Term } from '../kernel/formula/term.js';
import { launchMap, launchMapInto, type Target } from '../tensor/launch-formula.js';
import { blankValue, type Value, viewOf } from '../tensor/storage.js';
import { recordGradient } from '../tensor/tape.js';
import { Tensor } from '../tensor/tensor.js';
import { evaluate } from './evaluate.js';

// Taking a region out of a tensor and putting pieces into one are each other's gradients.

/** A view of a region. */
export function selectRegion(input: Value, region: Region): Tensor {
  const result = new Tensor(viewOf(input.storage, region(input)));
  recordGradient({ inputs: [input], outputs: [result.value], backward: ([tensor]) => [{ tensor, region }] });
  return result;
}

export interface Piece {
  readonly value: Value;
  readonly region: Region;
}

/** A new tensor with each piece in its region. The regions do not overlap, and `background` fills what they leave. */
export function assemble(target: Target, pieces: readonly Piece[], background?: Term): Tensor {
  const { device, dtype, shape } = target;
  let whole = background && new Tensor(launchMap(background, target));
  try {
    for (const { value, region } of pieces) {
      if (sizeOf(value.shape) === 0) continue;
      const next = blankValue(device, dtype, shape);
      const place = viewOf(next.storage, region(denseLayout(shape)));
      launchMapInto(load(value).cast(scalarTypeOf(dtype)), place, whole?.value.storage);
      if (whole) whole.rebind(next);
      else whole = new Tensor(next);
    }
  } catch (error) {
    whole?.dispose();
    throw error;
  }
  whole ??= new Tensor(blankValue(device, dtype, shape));
  recordGradient({
    inputs: pieces.map(({ value }) => value),
    outputs: [whole.value],
    backward: ([cotangent], wanted) =>
      pieces.map(({ value: { storage }, region }, index) => {
        if (!wanted[index]) return undefined;
        const part = load(selectRegion(cotangent.value, region).value);
        return evaluate('grad', part.cast(scalarTypeOf(storage.dtype)), storage.dtype);
      }),
  });
  return whole;
}
