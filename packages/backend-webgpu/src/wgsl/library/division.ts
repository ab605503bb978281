/** Quotients, remainders and roots. */
export const DIVISION = /* wgsl */ `
// Division may be a product with a rough reciprocal, which underflows for a huge divisor and misses exact quotients.
fn div_f32(a: f32, b: f32) -> f32 {
  let shrink = select(1.0, 0.25, magnitude_bits(b) > 0x7e800000u);
  let dividend = a * shrink;
  let divisor = b * shrink;
  let rough = dividend / divisor;
  let refined = fma(fma(-rough, divisor, dividend), 1.0 / divisor, rough);
  return select(rough, refined, is_finite(refined));
}

fn sqrt_f32(x: f32) -> f32 {
  if (magnitude_bits(x) < 0x00800000u) { return 0.0; }
  if (is_negative(x)) { return not_a_number(); }
  if (!is_finite(x)) { return x; }
  let rough = sqrt(x);
  let refined = fma(fma(-rough, rough, x), 0.5 / rough, rough);
  return select(rough, refined, is_finite(refined));
}

// What is left of |a| after whole multiples of the smaller |b|, in units of b's last place. The % operator is not exact.
fn long_division_rest(a: f32, b: f32) -> u32 {
  var rest = mantissa_of(a) % mantissa_of(b);
  for (var places = (magnitude_bits(a) >> 23u) - (magnitude_bits(b) >> 23u); places > 0u; places -= min(places, 8u)) {
    rest = (rest << min(places, 8u)) % mantissa_of(b);
  }
  return rest;
}

fn remainder_f32(a: f32, b: f32) -> f32 {
  if (magnitude_bits(b) < 0x00800000u || !is_finite(a) || is_nan(b)) { return not_a_number(); }
  let signs_differ = is_negative(a) != is_negative(b);
  if (magnitude_bits(a) < magnitude_bits(b)) { return select(a, a + b, signs_differ && magnitude_bits(a) != 0u); }
  let rest = long_division_rest(a, b);
  let units = select(rest, mantissa_of(b) - rest, signs_differ);
  return select(with_sign_of(b, scale_by_two(f32(units), i32(magnitude_bits(b) >> 23u) - 150)), 0.0, rest == 0u);
}

// Not floor(a / b): that quotient may round up to an integer that the exact one does not reach.
fn floor_div_f32(a: f32, b: f32) -> f32 {
  if (magnitude_bits(b) < 0x00800000u) { return a / b; }
  if (!is_finite(a) || is_nan(b)) { return not_a_number(); }
  let signs_differ = is_negative(a) != is_negative(b);
  if (magnitude_bits(a) < magnitude_bits(b)) { return select(0.0, -1.0, signs_differ && magnitude_bits(a) != 0u); }
  let rest = long_division_rest(a, b);
  let whole = round_f32(abs(div_f32(a, b)) - f32(rest) / f32(mantissa_of(b)));
  return select(whole, -whole - f32(rest != 0u), signs_differ);
}

// Written without %, which some drivers get wrong for negative operands.
fn floor_div_i32(a: i32, b: i32) -> i32 {
  let quotient = a / b;
  return select(quotient - i32(quotient * b != a && (a < 0) != (b < 0)), 0, b == 0);
}

fn remainder_i32(a: i32, b: i32) -> i32 {
  return select(a - floor_div_i32(a, b) * b, 0, b == 0);
}

fn floor_div_u32(a: u32, b: u32) -> u32 {
  return select(a / b, 0u, b == 0u);
}

fn remainder_u32(a: u32, b: u32) -> u32 {
  return a % b;
}
`;
