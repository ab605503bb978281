import { checkOptions } from '../../data/arguments.js';
import { type DType, isFloat, promote } from '../../data/dtype.js';
import { DTypeError, LimitError, ShapeError } from '../../data/errors.js';
import { formatShape, sameShape } from '../../data/shape.js';
import type { PagedLoop } from '../../kernel/paging.js';
import { commonDevice } from '../../tensor/storage.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkIndices } from '../indexing.js';
import { narrow, stopGradient } from '../view.js';
import { type AttentionOptions, type AttentionProblem, checkScoring, isGiven } from './attention-problem.js';

/** Says where each sequence of a batch has its keys and its queries. */
export interface PagedAttentionOptions extends Pick<AttentionOptions, 'scale' | 'softcap'> {
  /**
   * int32 `[sequences, width]`. Position p of sequence s lies in page `pageTable[s, ⌊p / pageSize⌋]`. A page number out of range
   * counts as the nearest.
   */
  readonly pageTable: Tensor;
  /** int32 `[sequences]`, with the new tokens counted, whose keys must be in the pool already. */
  readonly keyLengths: Tensor;
  /**
   * int32 `[sequences + 1]`, ascending. The tokens from `queryStarts[s]` up to `queryStarts[s + 1]` are the last positions of
   * sequence s. Without it, each sequence has one token.
   */
  readonly queryStarts?: Tensor | null;
  /** A query sees its own position and the `window - 1` before it. */
  readonly window?: number;
}

/** Paged attention's arguments, checked, and hidden from `grad`. */
export interface PagedProblem extends Pick<AttentionProblem, 'scale' | 'window' | 'softcap'> {
  readonly sizes: Readonly<Record<PagedLoop, number>>;
  readonly dtype: DType;
  readonly q: Tensor;
  readonly k: Tensor;
  readonly v: Tensor;
  readonly pageTable: Tensor;
  readonly keyLengths: Tensor;
  /** `[sequences]` each, or neither. */
  readonly queryStarts?: Tensor;
  readonly queryEnds?: Tensor;
}

export const OP = 'pagedAttention';
/** Kernels add to positions in int32s. */
const MOST_POSITIONS = 2 ** 30;

export function checkPagedAttention(q: Tensor, k: Tensor, v: Tensor, options: PagedAttentionOptions): PagedProblem {
  checkOptions(OP, options, ['pageTable', 'keyLengths', 'queryStarts', 'scale', 'softcap', 'window']);
  const sizes = checkPool(q, k, v);
  if (![q, k, v].every((input) => isFloat(input.dtype))) {
    throw new DTypeError(`${OP}: q, keys and values must be floats, not ${q.dtype}, ${k.dtype} and ${v.dtype}`);
  }
  commonDevice(OP, [q.value, k.value, v.value]);

  const pageTable = new Tensor(checkIndices(`${OP} (pageTable)`, options.pageTable, q));
  if (pageTable.ndim !== 2) {
    throw new ShapeError(`${OP}: pageTable must be [sequences, width], not ${formatShape(pageTable.shape)}`);
  }
  const [sequences, entries] = pageTable.shape;
  if (entries * sizes.slots > MOST_POSITIONS) {
    throw new LimitError(
      `${OP}: ${entries} pages of ${sizes.slots} are more than the ${MOST_POSITIONS} positions that a sequence may have`,
    );
  }
  const checkList = (name: string, list: Tensor, length: number) => {
    const value = checkIndices(`${OP} (${name})`, list, q);
    if (sameShape(value.shape, [length])) return new Tensor(value);
    throw new ShapeError(
      `${OP}: ${name} must be [${length}] for a pageTable of ${sequences} sequences, not ${formatShape(value.shape)}`,
    );
  };
  const keyLengths = checkList('keyLengths', options.keyLengths, sequences);
  const bounds = isGiven(options.queryStarts)
    ? checkList('queryStarts', options.queryStarts, sequences + 1)
    : undefined;
  if (!bounds && sizes.tokens !== sequences) {
    throw new ShapeError(`${OP}: ${sizes.tokens} tokens of ${sequences} sequences need queryStarts`);
  }
  return {
    sizes: { ...sizes, sequences, entries },
    dtype: promote(OP, [q.dtype, k.dtype, v.dtype]),
    q: stopGradient(q),
    k: stopGradient(k),
    v: stopGradient(v),
    pageTable,
    keyLengths,
    queryStarts: bounds && narrow(bounds, 0, 0, sequences),
    queryEnds: bounds && narrow(bounds, 0, 1, sequences),
    ...checkScoring(OP, options, sizes.dim, entries * sizes.slots),
  };
}

function checkPool(q: Tensor, k: Tensor, v: Tensor) {
  const [qShape, kShape, vShape] = [q, k, v].map((input) => checkTensor(OP, input).shape);
  const invalid = (problem: string) =>
    new ShapeError(
      `${OP}: q ${formatShape(qShape)}, keys ${formatShape(kShape)} and values ${formatShape(vShape)}: ${problem}`,
    );
  if (q.ndim !== 3) throw invalid('q must be [tokens, heads, dim]');
  if (k.ndim !== 4 || v.ndim !== 4) throw invalid('keys and values must be [kvHeads, pages, pageSize, dim]');
  const [tokens, heads, dim] = qShape;
  const [kvHeads, pages, slots, valueDim] = vShape;
  if (kShape[3] !== dim) throw invalid('q and keys differ in their last axis');
  if (!sameShape(kShape, vShape.with(3, dim))) throw invalid('keys and values differ before their last axis');
  if (!Number.isInteger(Math.log2(slots))) throw invalid(`the page size must be a power of two, not ${slots}`);
  if (heads !== kvHeads && heads % kvHeads !== 0) {
    throw invalid(`${heads} query heads cannot share ${kvHeads} KV heads evenly`);
  }
  return { kvHeads, group: heads / (kvHeads || 1), pages, tokens, slots, dim, valueDim };
}
