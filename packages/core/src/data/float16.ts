const SMALLEST_NORMAL = 2 ** -14;
const SUBNORMAL_STEP = 2 ** -24;
/** Halfway between the largest float16, 65504, and the next step. */
const OVERFLOW = 65520;

/** The bits of the float16 nearest to `value`, ties to even. */
export function floatToHalf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= OVERFLOW) return sign | 0x7c00;
  if (magnitude < SMALLEST_NORMAL) return sign | roundToEven(magnitude / SUBNORMAL_STEP);
  const exponent = 31 - Math.clz32(magnitude / SMALLEST_NORMAL);
  // The significand's leading one, and a carry out of rounding, add to the exponent field.
  return sign | ((exponent << 10) + roundToEven(magnitude / SUBNORMAL_STEP / (1 << exponent)));
}

/** The value of the float16 with these bits. */
export function halfToFloat(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Infinity;
  if (exponent === 0) return sign * fraction * SUBNORMAL_STEP;
  return sign * (0x400 + fraction) * SUBNORMAL_STEP * (1 << (exponent - 1));
}

/** The nearest integer, ties to even. */
export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}
