// The types of GGUF's tensors. Offsets count bytes from the start of a block.

/**
 * One integer of `bits` for each weight of a block. The bytes come in runs of `run`. The lowest bits of a run's bytes hold
 * the first `run` integers, the next bits the next `run`, and so on.
 */
export interface Field {
  readonly at: number;
  readonly bits: 1 | 2 | 4 | 8;
  readonly run: number;
}

/** Where a block keeps the parts of a `ScaledWeight`. */
export interface BlockLayout {
  /** The low bits of the codes. Those of 8 bits are signed. */
  readonly low: Field;
  readonly high?: Field;
  /** A float16 scale, which a `second` one may follow: an offset, or a minimum, which is subtracted. */
  readonly scales: { readonly at: number; readonly second?: 'offset' | 'minimum' };
  /** For groups of 16 a signed byte each, and for groups of 32 a pair of six bits each. */
  readonly multipliers?: { readonly at: number; readonly groupSize: 16 | 32 };
}

export interface GgufType {
  readonly name: string;
  /** The weights of a block, and its bytes. */
  readonly size: number;
  readonly bytes: number;
  /** Plain numbers have none, and neither do the types that cannot be read. */
  readonly layout?: BlockLayout;
}

const nibbles = (at: number, run: number): Field => ({ at, bits: 4, run });
const topBits = (at: number, run: number): Field => ({ at, bits: 1, run });

const SCALE = { scales: { at: 0 } };
const SCALE_AND_OFFSET = { scales: { at: 0, second: 'offset' } } as const;
const K_SCALES = { scales: { at: 0, second: 'minimum' }, multipliers: { at: 4, groupSize: 32 } } as const;
const Q6_K_SCALES = { scales: { at: 208 }, multipliers: { at: 192, groupSize: 16 } } as const;

/** By their numbers. The sizes of those that cannot be read let a file be checked, and its other tensors be loaded. */
const TYPES: Record<number, readonly [name: string, size: number, bytes: number, layout?: BlockLayout]> = {
  0: ['F32', 1, 4],
  1: ['F16', 1, 2],
  2: ['Q4_0', 32, 18, { ...SCALE, low: nibbles(2, 16) }],
  3: ['Q4_1', 32, 20, { ...SCALE_AND_OFFSET, low: nibbles(4, 16) }],
  6: ['Q5_0', 32, 22, { ...SCALE, high: topBits(2, 1), low: nibbles(6, 16) }],
  7: ['Q5_1', 32, 24, { ...SCALE_AND_OFFSET, high: topBits(4, 1), low: nibbles(8, 16) }],
  8: ['Q8_0', 32, 34, { ...SCALE, low: { at: 2, bits: 8, run: 32 } }],
  10: ['Q2_K', 256, 84],
  11: ['Q3_K', 256, 110],
  12: ['Q4_K', 256, 144, { ...K_SCALES, low: nibbles(16, 32) }],
  13: ['Q5_K', 256, 176, { ...K_SCALES, high: topBits(16, 32), low: nibbles(48, 32) }],
  14: ['Q6_K', 256, 210, { ...Q6_K_SCALES, low: nibbles(0, 64), high: { at: 128, bits: 2, run: 32 } }],
  15: ['Q8_K', 256, 292],
  16: ['IQ2_XXS', 256, 66],
  17: ['IQ2_XS', 256, 74],
  18: ['IQ3_XXS', 256, 98],
  19: ['IQ1_S', 256, 50],
  20: ['IQ4_NL', 32, 18],
  21: ['IQ3_S', 256, 110],
  22: ['IQ2_S', 256, 82],
  23: ['IQ4_XS', 256, 136],
  24: ['I8', 1, 1],
  25: ['I16', 1, 2],
  26: ['I32', 1, 4],
  27: ['I64', 1, 8],
  28: ['F64', 1, 8],
  29: ['IQ1_M', 256, 56],
  30: ['BF16', 1, 2],
  34: ['TQ1_0', 256, 54],
  35: ['TQ2_0', 256, 66],
  39: ['MXFP4', 32, 17],
  40: ['NVFP4', 64, 36],
  41: ['Q1_0', 128, 18],
};

export function typeOf(number: number): GgufType | undefined {
  if (!TYPES[number]) return undefined;
  const [name, size, bytes, layout] = TYPES[number];
  return { name, size, bytes, layout };
}

export function partNamesOf({ layout }: GgufType): string[] | undefined {
  return (
    layout && ['codes', 'scales', ...(layout.high ? ['highCodes'] : []), ...(layout.multipliers ? ['multipliers'] : [])]
  );
}

/** The names of the quantised types that can be read. */
export function packedTypeNames(): string[] {
  return Object.values(TYPES).flatMap(([name, , , layout]) => (layout ? [name] : []));
}
