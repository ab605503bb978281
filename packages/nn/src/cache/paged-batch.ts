import type { Tensor } from '@tensorloom/core';
import type { PagedSequence } from './paged-sequence.js';

/** What one sequence adds to a batch. */
export interface PagedPart {
  readonly sequence: PagedSequence;
  /** How many tokens. */
  readonly count: number;
  /** The length of its whole text, if this is a chunk with more to follow. Some kinds of RoPE go by that. */
  readonly textLength?: number;
}

/** The sizes of a batch, with its padding. A compiled function has a plan for each combination. */
export interface PagedSizes {
  /** The tokens of all parts, one part after the other. */
  readonly tokens: number;
  /** How many parts. */
  readonly sequences: number;
  /** The most pages of one sequence. */
  readonly width: number;
}

/** One step of a {@link PagedKVCache}. It is plain data, so it can be an argument of a compiled function. */
export interface PagedBatch extends PagedSizes {
  /** Whether the tokens are anything but one for each sequence. */
  readonly isRagged: boolean;
  /** Where each token stands and each sequence lies, in one upload. It is the caller's to dispose. */
  readonly table: Tensor;
}

/** The columns of a batch's table, which lie end to end, with their lengths. */
function columnsOf({ tokens, sequences, width }: PagedSizes) {
  return {
    pageTable: sequences * width,
    positions: tokens,
    textLengths: tokens,
    slots: tokens,
    keyLengths: sequences,
    lastTokens: sequences,
    queryStarts: sequences + 1,
  };
}

type Column = keyof ReturnType<typeof columnsOf>;

function rangesOf(sizes: PagedSizes): Record<Column, [start: number, end: number]> {
  let end = 0;
  const ranges = Object.entries(columnsOf(sizes)).map(([name, length]) => {
    end += length;
    return [name, [end - length, end]];
  });
  return Object.fromEntries(ranges);
}

/** One column, as a view. */
export function columnOf(batch: PagedBatch, column: Column): Tensor {
  return batch.table.slice(rangesOf(batch)[column]);
}

/** The table for parts whose pages are reserved. Padding goes to the slot past the pool's `capacity`, and so is not written. */
export function tabulate(
  parts: readonly PagedPart[],
  sizes: PagedSizes,
  pageSize: number,
  capacity: number,
): Int32Array {
  const ranges = rangesOf(sizes);
  const table = new Int32Array(ranges.queryStarts[1]).fill(capacity, ...ranges.slots);
  const put = (column: Column, index: number, value: number) => {
    table[ranges[column][0] + index] = value;
  };
  let token = 0;
  for (const [row, { sequence, count, textLength }] of parts.entries()) {
    const { pages, length } = sequence;
    const end = length + count;
    table.set(pages.slice(0, Math.ceil(end / pageSize)), ranges.pageTable[0] + row * sizes.width);
    put('queryStarts', row, token);
    for (let position = length; position < end; position++, token++) {
      put('positions', token, position);
      put('textLengths', token, textLength ?? end);
      put('slots', token, pages[Math.floor(position / pageSize)] * pageSize + (position % pageSize));
    }
    put('keyLengths', row, end);
    put('lastTokens', row, token - 1);
  }
  return table.fill(token, ranges.queryStarts[0] + parts.length);
}
