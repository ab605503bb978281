import type { TuningEntry } from './choice.js';

type Row = readonly [sizes: readonly number[], variant: string, groups: number];

/** What `tune` found on an NVIDIA H100. */
const NVIDIA: Readonly<Record<string, readonly Row[]>> = {};

/** The table that comes with the backend for a vendor's adapters. Those of other vendors get the rules of thumb. */
export function measuredFor(vendor: string | undefined): TuningEntry[] {
  return Object.entries(vendor === 'nvidia' ? NVIDIA : {}).flatMap(([family, rows]) =>
    rows.map(([sizes, variant, groups]) => ({ family, sizes, variant, groups })),
  );
}
