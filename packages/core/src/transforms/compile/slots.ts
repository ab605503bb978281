import type { Cell, Instruction } from './schedule.js';

/** One buffer, which temporary cells take in turns. */
export interface Slot {
  bytes: number;
  readonly tenants: Cell[];
}

/** How many powers of two above its own a cell looks for a slot. Further up, it would keep a large one from better use. */
const REACH = 2;

/** Few slots that hold every temporary cell, the largest first. Cells that one launch uses never share. */
export function assignSlots(instructions: readonly Instruction[]): Slot[] {
  const slots = new Set<Slot>();
  const occupied = new Map<Cell, Slot>();
  /** By magnitude. */
  const vacant: Slot[][] = [];
  const slotFor = (bytes: number): Slot => {
    const least = magnitudeOf(bytes);
    for (let magnitude = least; magnitude <= least + REACH; magnitude++) {
      const slot = vacant[magnitude]?.pop();
      if (slot) return slot;
    }
    return { bytes, tenants: [] };
  };

  for (const { opening, closing } of instructions) {
    for (const cell of opening) {
      if (cell.role !== 'temporary') continue;
      const slot = slotFor(cell.bytes);
      slot.bytes = Math.max(slot.bytes, cell.bytes);
      slot.tenants.push(cell);
      slots.add(slot);
      occupied.set(cell, slot);
    }
    for (const cell of closing) {
      const slot = occupied.get(cell) as Slot;
      const magnitude = magnitudeOf(slot.bytes);
      vacant[magnitude] ??= [];
      vacant[magnitude].push(slot);
    }
  }
  return [...slots].sort((a, b) => b.bytes - a.bytes);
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

/** No buffer is smaller than 256 bytes, so all below that are alike. */
function magnitudeOf(bytes: number): number {
  return Math.max(8, Math.ceil(Math.log2(bytes)));
}
