import { ArgumentError, DeviceError, DTypeError, isTensor, ShapeError, type Tensor } from '@tensorloom/core';
import { checkEach, describe, formatShape, TENSOR } from '@tensorloom/core/toolkit';

/** Throws unless `k` and `v` are like `stored` but for their number of positions, and gives that. */
export function countPositions(caller: string, k: Tensor, v: Tensor, stored: Tensor): number {
  checkEach(caller, TENSOR, { k, v });
  const { shape, dtype, device } = stored;
  const count = k.shape[2];
  if ([k, v].some((x) => x.shape.join() !== shape.with(2, count).join())) {
    const wanted = `[${shape[0]}, ${shape[1]}, positions, ${shape[3]}]`;
    throw new ShapeError(
      `${caller}: k and v must both be ${wanted}, but are ${formatShape(k.shape)} and ${formatShape(v.shape)}`,
    );
  }
  if (k.dtype !== dtype || v.dtype !== dtype) {
    throw new DTypeError(`${caller}: k and v must be ${dtype}, but are ${k.dtype} and ${v.dtype}`);
  }
  if (k.device !== device || v.device !== device) {
    throw new DeviceError(`${caller}: k and v must be on the cache's device, "${device.name}"`);
  }
  return count;
}

export function checkQueries(q: Tensor, batch: number, count: number): void {
  checkEach('KVCache.attend', TENSOR, { q });
  if (q.ndim === 4 && q.shape[0] === batch && q.shape[2] === count) return;
  throw new ShapeError(
    `KVCache.attend: q must be [${batch}, heads, ${count}, headDim], but is ${formatShape(q.shape)}`,
  );
}

export function checkCounts(counts: Tensor | undefined, batch: number): void {
  if (counts === undefined || isForRows(counts, batch)) return;
  throw new ArgumentError(`KVCache.attend: counts must be int32 [${batch}], but is ${describeNumbers(counts)}`);
}

export function checkLength(length: number | Tensor, batch: number): void {
  const isValid = isTensor(length)
    ? isForRows(length, batch) || (length.dtype === 'int32' && length.ndim === 0)
    : Number.isInteger(length) && length >= 0;
  if (isValid) return;
  throw new ArgumentError(
    `KVCache.truncate: length must be a whole number, 0 or more, int32 [${batch}], or an int32 scalar, ` +
      `but is ${describeNumbers(length)}`,
  );
}

function isForRows(numbers: Tensor, batch: number): boolean {
  return isTensor(numbers) && numbers.dtype === 'int32' && numbers.ndim === 1 && numbers.size === batch;
}

function describeNumbers(numbers: unknown): string {
  return isTensor(numbers) ? `${numbers.dtype} ${formatShape(numbers.shape)}` : describe(numbers);
}
