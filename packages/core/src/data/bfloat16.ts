// A bfloat16 is the upper half of a float32: the same range, with eight bits of precision.

const FLOAT = /* @__PURE__ */ new Float32Array(1);
const WORD = /* @__PURE__ */ (() => new Uint32Array(FLOAT.buffer))();

/** The bits of the bfloat16 nearest to `value`, ties to even. */
export function floatToBfloat(value: number): number {
  if (Number.isNaN(value)) return 0x7fc0;
  FLOAT[0] = value;
  const bits = WORD[0];
  // Rounding to float32 may have made a tie of what was none, so the value itself decides where it can.
  const tieGoesUp = FLOAT[0] === value ? (bits >>> 16) & 1 : Number(Math.abs(value) > Math.abs(FLOAT[0]));
  return (bits + 0x7fff + tieGoesUp) >>> 16;
}

/** The value of the bfloat16 with these bits. */
export function bfloatToFloat(bits: number): number {
  WORD[0] = bits << 16;
  return FLOAT[0];
}
