import type { WgslType } from './syntax.js';

/** The WGSL of a u32 that orders as `value` does, with NaN last and the two zeros equal. */
export const SORT_KEYS: Record<WgslType, string> = {
  bool: 'u32(value)',
  u32: 'value',
  i32: 'bitcast<u32>(value) ^ 0x80000000u',
  f32: `select(
    select(0x80000000u + magnitude_bits(value), 0x80000000u - magnitude_bits(value), is_negative(value)),
    0xffffffffu, is_nan(value))`,
};
