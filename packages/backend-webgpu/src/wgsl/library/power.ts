/** Powers, with C's special cases. */
export const POWER = /* wgsl */ `
// The first 12 bits of x. The product of two such is exact.
fn head_of(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);
}

// log2 of a positive normal x, as a head and the rest. A power magnifies its error a hundredfold, so one float is too few.
fn wide_log2(x: f32) -> vec2f {
  let parts = split_exponent(x);
  let f = opaque(parts.y - 1.0);
  let s = f / (f + 2.0);
  let s_head = head_of(s);
  let residue = opaque(opaque(f - 2.0 * s_head) - s_head * head_of(f)) - s_head * opaque(f - head_of(f));
  let s2 = s * s;
  let s_rest = residue / (f + 2.0) + s * s2 * (1.0 / 3.0 + s2 * (0.2 + s2 * (1.0 / 7.0 + s2 / 9.0)));
  // The factor is 2 / ln 2, as its head, its rest, and whole.
  let large = opaque(2.884765625 * s_head);
  let small = opaque(0.000624456778 * s_head + 2.88539008 * s_rest);
  let head = head_of(parts.x + large + small);
  return vec2f(head, opaque(opaque(parts.x - head) + large) + small);
}

// For a base of at least 0 that is not 1, and an exponent that is not 0.
fn positive_power(base: f32, exponent: f32) -> f32 {
  let limit = select(0.0, infinity(), (base > 1.0) != is_negative(exponent));
  if (magnitude_bits(base) < 0x00800000u || !is_finite(base) || !is_finite(exponent)) { return limit; }
  if (exponent == 0.5) { return sqrt_f32(base); }
  // Small whole powers by multiplying, so that they are exact where they can be.
  if (abs(exponent) <= 32.0 && floor(exponent) == exponent) {
    var product = 1.0;
    var square = base;
    for (var rest = u32(abs(exponent)); rest > 0u; rest >>= 1u) {
      if ((rest & 1u) != 0u) { product *= square; }
      square *= square;
    }
    if (exponent > 0.0) { return product; }
    if (magnitude_bits(product) >= 0x00800000u) { return div_f32(1.0, product); }
  }
  let wide = wide_log2(base);
  let large = opaque(head_of(exponent) * wide.x);
  let small = opaque(opaque(exponent - head_of(exponent)) * wide.x + exponent * wide.y);
  let doublings = round_f32(large + small);
  if (magnitude_bits(doublings) > 0x43800000u) { return limit; }
  return scale_by_two(exp2(opaque(large - doublings) + small), i32(doublings));
}

fn pow_f32(base: f32, exponent: f32) -> f32 {
  if (magnitude_bits(exponent) < 0x00800000u || bitcast<u32>(base) == 0x3f800000u) { return 1.0; }
  if (!are_ordered(base, exponent)) { return not_a_number(); }
  let is_whole = round_f32(exponent) == exponent;
  if (base < 0.0 && is_finite(base) && !is_whole) { return not_a_number(); }
  let is_odd = is_whole && abs(exponent) < 0x1p24f && (i32(exponent) & 1) != 0;
  let size = select(positive_power(abs(base), exponent), 1.0, abs(base) == 1.0);
  return select(size, with_sign_of(base, size), is_odd);
}

fn pow_u32(base: u32, exponent: u32) -> u32 {
  var product = 1u;
  var square = base;
  for (var rest = exponent; rest > 0u; rest >>= 1u) {
    if ((rest & 1u) != 0u) { product *= square; }
    square *= square;
  }
  return product;
}

fn pow_i32(base: i32, exponent: i32) -> i32 {
  return select(bitcast<i32>(pow_u32(bitcast<u32>(base), bitcast<u32>(exponent))), 0, exponent < 0 && abs(base) != 1);
}
`;
