import { scalarTypeOf } from '../data/dtype.js';
import { load } from '../kernel/formula/term.js';
import { isMixed, widelyDifferentiated } from '../tensor/precision.js';
import { isTensor, type Tensor } from '../tensor/tensor.js';
import { evaluate } from './evaluate.js';
import type { Packed } from './packed.js';

/**
 * The operands of a product, a convolution or attention: under `precision: 'mixed'` in float16, and otherwise as they are.
 * What is no tensor passes through, for the op to judge. An op on integers or float64 is left alone. Call it in a scope.
 */
export function autocast<Operands extends readonly unknown[]>(...operands: Operands): Operands {
  if (!isMixed() || operands.some((operand) => isTensor(operand) && scalarTypeOf(operand.dtype) !== 'float32')) {
    return operands;
  }
  return operands.map((operand) => (isTensor(operand) ? inFloat16(operand) : operand)) as unknown as Operands;
}

/** As `autocast`, for a packed weight. The codes stay as they are, and only unpack to float16. */
export function autocastPacked(packed: Packed): Packed {
  if (!isMixed()) return packed;
  return packed.ranges ? { ...packed, ranges: autocast(packed.ranges)[0] } : { ...packed, dtype: 'float16' };
}

function inFloat16(x: Tensor): Tensor {
  if (x.dtype === 'float16') return x;
  // Unlike `cast`, this only rounds if it is stored, so `compile` can have a product read its bias from the original.
  const copy = evaluate('autocast', load(x.value), 'float16');
  if (x.dtype === 'float32') widelyDifferentiated.add(copy.value.storage);
  return copy;
}
