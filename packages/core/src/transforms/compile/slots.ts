import type { Cell, Instruction } from './schedule.js';

/** One buffer, which temporary cells take in turns. */
export interface Slot {
  readonly bytes: number;
  readonly tenants: readonly Cell[];
}

/** The first and the last instruction that need a cell. */
interface Stay {
  readonly cell: Cell;
  readonly first: number;
  readonly last: number;
}

/** No buffer is smaller, so all cells below this are alike. */
const LEAST_BYTES = 256;
/** A cell tries only so many slots, which keeps the time linear when thousands of values are live at once. */
const MOST_TRIES = 512;
/** Nor does it try one that is over so many times its size, since a batch is submitted by the bytes that it touches. */
const MOST_EXCESS = 16;

/**
 * Few slots that hold every temporary cell, the largest first. Cells that one launch uses never share. The largest cells choose
 * first, since a small one that lives long would otherwise hold a large slot that they need.
 */
export function assignSlots(instructions: readonly Instruction[]): Slot[] {
  /** With the stays in each, in order. */
  const slots: { readonly bytes: number; readonly stays: Stay[] }[] = [];
  for (const stay of staysOf(instructions).sort((a, b) => b.cell.bytes - a.cell.bytes)) {
    const { bytes } = stay.cell;
    const tried = slots.slice(-MOST_TRIES).filter((slot) => slot.bytes <= MOST_EXCESS * Math.max(bytes, LEAST_BYTES));
    if (!tried.findLast(({ stays }) => addIfVacant(stays, stay))) slots.push({ bytes, stays: [stay] });
  }
  return slots.map(({ bytes, stays }) => ({ bytes, tenants: stays.map(({ cell }) => cell) }));
}

function staysOf(instructions: readonly Instruction[]): Stay[] {
  const lasts = new Map(instructions.flatMap(({ closing }, last) => closing.map((cell) => [cell, last] as const)));
  return instructions.flatMap(({ opening }, first) =>
    opening
      .filter(({ role }) => role === 'temporary')
      .map((cell) => ({ cell, first, last: lasts.get(cell) as number })),
  );
}

function addIfVacant(stays: Stay[], stay: Stay): boolean {
  let [low, high] = [0, stays.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (stays[middle].last < stay.first) low = middle + 1;
    else high = middle;
  }
  if (stays[low]?.first <= stay.last) return false;
  stays.splice(low, 0, stay);
  return true;
}

/** The most bytes that the instructions' results, intermediates and scratch take at one time. */
export function peakBytesOf(instructions: readonly Instruction[]): number {
  let live = 0;
  let peak = 0;
  for (const { opening, closing } of instructions) {
    for (const { bytes } of opening) live += bytes;
    peak = Math.max(peak, live);
    for (const { bytes } of closing) live -= bytes;
  }
  return peak;
}
