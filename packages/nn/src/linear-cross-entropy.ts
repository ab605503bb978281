import { ArgumentError, checkpoint, concat, isTensor, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { type CrossEntropyOptions, crossEntropy, type Packed, quantizedMatmul } from '@tensorloom/core/fused';
import { checkEach, checkRules, formatShape, isNarrowFloat, oneOf, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { linear } from './layers/linear.js';

const OP = 'linearCrossEntropy';

/** By default, a chunk has at most this many logits: 256 MiB in float32, and enough rows to fill a GPU. */
const MOST_LOGITS = 2 ** 26;

/** Options of {@link linearCrossEntropy}. */
export interface LinearCrossEntropyOptions extends Omit<CrossEntropyOptions, 'weight'> {
  /** `[classes]`, for a head that is a weight. */
  readonly bias?: Tensor | null;
  /** How many rows have their logits in memory at once. Default: the largest power of two that makes at most 2²⁶ logits. */
  readonly chunkSize?: number;
}

/** A weight `[classes, width]`, in floats or packed, or a function from rows `[n, width]` to their logits `[n, classes]`. */
export type LossHead = Tensor | Packed | ((rows: Tensor) => Tensor);

/**
 * The `crossEntropy` of a head's logits, which exist for only one chunk of rows at a time: the backward pass computes each
 * chunk's again. `x` is `[..., width]` and `targets` holds integer ids `[...]`. The result is float32 or wider.
 *
 * @example
 * const ids = tensor([3, -100], { dtype: 'int32' });
 * const loss = linearCrossEntropy(x, weight, ids); // as crossEntropy(linear(x, weight), ids)
 */
export function linearCrossEntropy(
  x: Tensor,
  head: LossHead,
  targets: Tensor,
  options: LinearCrossEntropyOptions = {},
): Tensor {
  checkEach(OP, TENSOR, { x, targets });
  const { bias, chunkSize, reduction = 'mean', ...perRow } = options ?? {};
  checkRules(
    OP,
    { ...options, bias: bias ?? undefined },
    {
      bias: TENSOR,
      chunkSize: RULES.count,
      reduction: oneOf(['mean', 'sum', 'none']),
      ignoreIndex: ['an integer', Number.isInteger],
      labelSmoothing: ['a number', Number.isFinite],
    },
  );
  if (x.ndim === 0 || formatShape(x.shape.slice(0, -1)) !== formatShape(targets.shape)) {
    const got = `${formatShape(x.shape)} and ${formatShape(targets.shape)}`;
    throw new ShapeError(`${OP} takes x [..., width] and targets [...], but got ${got}`);
  }
  const logitsOf = asFunction(head, bias);
  const lossesOf = (rows: Tensor, ids: Tensor) => {
    const losses = crossEntropy(logitsOf(rows), ids, { ...perRow, reduction: 'none' });
    return isNarrowFloat(losses.dtype) ? losses.cast('float32') : losses;
  };

  return scope(() => {
    const [rows, ids] = [x.reshape([targets.size, x.shape[x.ndim - 1]]), targets.reshape([-1])];
    // No rows need no kernel, and still show how many classes there are.
    const size = chunkSize ?? rowsInChunk(logitsOf(rows.slice([0, 0])).shape[1]);
    const chunks = Array.from({ length: Math.ceil(ids.size / size) }, (_, i): [number, number] => [
      i * size,
      Math.min((i + 1) * size, ids.size),
    ]);
    const losses =
      chunks.length > 1
        ? concat(chunks.map((chunk) => checkpoint(lossesOf)(rows.slice(chunk), ids.slice(chunk))))
        : lossesOf(rows, ids);
    if (reduction === 'none') return losses.reshape(targets.shape);
    if (reduction === 'sum') return losses.sum();
    const counts = ids.cast('int32').notEqual(perRow.ignoreIndex ?? -100);
    return losses.sum().div(counts.cast(losses.dtype).sum());
  });
}

function asFunction(head: LossHead, bias: Tensor | null | undefined): (rows: Tensor) => Tensor {
  if (isTensor(head)) return (rows) => linear(rows, head, bias);
  if (typeof head !== 'function') return (rows) => quantizedMatmul(rows, head, bias);
  if (bias) throw new ArgumentError(`${OP}: a head that is a function must add its bias itself`);
  return head;
}

function rowsInChunk(classes: number): number {
  return 2 ** Math.max(0, Math.floor(Math.log2(MOST_LOGITS / Math.max(1, classes))));
}
