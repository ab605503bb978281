/** Sine, cosine and arc tangent. */
export const TRIGONOMETRY = /* wgsl */ `
// The upper word of a product whose first factor has 24 bits.
fn multiply_high(a: u32, b: u32) -> u32 {
  let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// 32 bits of 2 / π, from the given place. Place 32 is the first after the point.
fn two_over_pi(place: u32) -> u32 {
  var words = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
  let shift = place & 31u;
  return (words[place >> 5u] << shift) | ((words[(place >> 5u) + 1u] >> 1u) >> (31u - shift));
}

// The sine of |x| plus some quarter turns. The angle is reduced in integers, which is exact at any size.
fn turned_sine(x: f32, quarter_turns: u32) -> f32 {
  if (!is_finite(x)) { return not_a_number(); }
  let bits = magnitude_bits(x);
  var quadrant = quarter_turns;
  var angle = bitcast<f32>(bits);
  if (bits > 0x3f490fdbu) {
    // Earlier bits of 2 / π would only add whole turns. What is left is a count of quarter turns, with 62 binary places.
    let place = (bits >> 23u) - 120u;
    let mantissa = mantissa_of(x);
    let middle = two_over_pi(place + 32u);
    let low = mantissa * middle + multiply_high(mantissa, two_over_pi(place + 64u));
    let high = mantissa * two_over_pi(place) + multiply_high(mantissa, middle) + u32(low < mantissa * middle);
    let nearest = (high + 0x20000000u) >> 30u;
    quadrant += nearest;
    angle = fma(f32(low), 0x1p-32f, f32(bitcast<i32>(high - (nearest << 30u)))) * (1.57079633 * 0x1p-30f);
  }
  let a2 = angle * angle;
  let sine = angle * (1.0 + a2 * (-1.0 / 6.0 + a2 * (1.0 / 120.0 + a2 * (-1.0 / 5040.0 + a2 / 362880.0))));
  let cosine = 1.0 + a2 * (-0.5 + a2 * (1.0 / 24.0 + a2 * (-1.0 / 720.0 + a2 / 40320.0)));
  let value = select(sine, cosine, (quadrant & 1u) != 0u);
  return select(value, -value, (quadrant & 2u) != 0u);
}

fn sin_f32(x: f32) -> f32 {
  return turned_sine(x, select(0u, 2u, is_negative(x)));
}

fn cos_f32(x: f32) -> f32 {
  return turned_sine(x, 1u);
}

fn atan2_f32(y: f32, x: f32) -> f32 {
  if (!are_ordered(x, y)) { return not_a_number(); }
  let small = min(magnitude_bits(x), magnitude_bits(y));
  let large = max(magnitude_bits(x), magnitude_bits(y));
  var ratio = select(div_f32(bitcast<f32>(small), bitcast<f32>(large)), 1.0, small == large);
  if (small < 0x00800000u) { ratio = 0.0; }
  // Past an eighth of π, measure from the diagonal instead, so that the series stays short.
  let is_steep = ratio > 0.414213562;
  let r = select(ratio, (ratio - 1.0) / (ratio + 1.0), is_steep);
  let r2 = r * r;
  let high = 1.0 / 9.0 + r2 * (-1.0 / 11.0 + r2 * (1.0 / 13.0 - r2 / 15.0));
  var angle = r * (1.0 + r2 * (-1.0 / 3.0 + r2 * (0.2 + r2 * (-1.0 / 7.0 + r2 * high)))) + select(0.0, 0.785398163, is_steep);
  if (magnitude_bits(y) > magnitude_bits(x)) { angle = 1.57079633 - angle; }
  if (is_negative(x)) { angle = 3.14159265 - angle; }
  return with_sign_of(y, angle);
}
`;
