/** What `biased_nibble_codes` adds to its four codes. */
export const NIBBLE_BIASES = 'vec4f(256, 16, 256, 16)';

/** The codes of packed weights, as floats. */
export const CODES = /* wgsl */ `
// Set into the mantissa of the right power of two, a code adds its own value to it. That takes no shift and no conversion.
// If the powers are no constants, the mask and the or are one instruction.
fn codes_in(masked: vec4u, powers: vec4f) -> vec4f {
  return bitcast<vec4f>(masked | (bitcast<vec4u>(powers) + params.zero)) - powers;
}

fn nibble_codes(word: u32) -> vec4f {
  return codes_in(vec4(word) & vec4u(0xf, 0xf0, 0xf00, 0xf000), vec4f(8388608, 524288, 32768, 2048));
}

fn byte_codes(word: u32) -> vec4f {
  let lanes = vec4(vec2(word), vec2(word >> 16u));
  return codes_in(lanes & vec4u(0xff, 0xff00, 0xff, 0xff00), vec4f(8388608, 32768, 8388608, 32768));
}

// Two codes to an instruction: they are set into the mantissas of float16s, whose powers of two stay added.
fn biased_nibble_codes(word: u32, half: u32) -> vec4f {
  let moved = vec4(vec2(word << 2u), vec2(word >> 6u)) & vec4u(0x003c003c, 0x03c003c0, 0x003c003c, 0x03c003c0);
  let pairs = moved | (vec4u(0x5c005c00, 0x4c004c00, 0x5c005c00, 0x4c004c00) + params.zero);
  return vec4(
    unpack2x16float(pairs.x)[half], unpack2x16float(pairs.y)[half], unpack2x16float(pairs.z)[half], unpack2x16float(pairs.w)[half],
  );
}

// The scale has the weight of code 0, and the step from one code to the next.
fn weights_of(codes: vec4f, scale: vec2f) -> vec4f {
  return fma(codes, vec4(scale.y), vec4(scale.x));
}`;
