// WGSL promises little about NaN, infinity or accuracy, and drivers differ. These functions keep the numeric contract on
// all of them: they classify by bits, and call a built-in only on arguments for which it is accurate.
const SOURCE = /* wgsl */ `
// A constant NaN or infinity does not compile, so the bits must look like a run-time value.
fn from_bits(bits: u32) -> f32 {
  return bitcast<f32>(bits | params.zero);
}

fn not_a_number() -> f32 {
  return from_bits(0x7fc00000u);
}

fn infinity() -> f32 {
  return from_bits(0x7f800000u);
}

fn minus_infinity() -> f32 {
  return from_bits(0xff800000u);
}

fn magnitude_bits(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x7fffffffu;
}

fn is_nan(x: f32) -> bool {
  return magnitude_bits(x) > 0x7f800000u;
}

fn is_finite(x: f32) -> bool {
  return magnitude_bits(x) < 0x7f800000u;
}

fn is_negative(x: f32) -> bool {
  return bitcast<u32>(x) >= 0x80000000u;
}

fn with_sign_of(sign: f32, x: f32) -> f32 {
  return bitcast<f32>(magnitude_bits(x) | (bitcast<u32>(sign) & 0x80000000u));
}

fn are_ordered(a: f32, b: f32) -> bool {
  return !is_nan(a) && !is_nan(b);
}

fn minimum_f32(a: f32, b: f32) -> f32 {
  return select(not_a_number(), min(a, b), are_ordered(a, b));
}

fn maximum_f32(a: f32, b: f32) -> f32 {
  return select(not_a_number(), max(a, b), are_ordered(a, b));
}

fn saturate_i32(x: f32) -> i32 {
  return select(select(i32(x), 0x7fffffffi, x >= 0x1p31f), 0i, is_nan(x));
}

fn saturate_u32(x: f32) -> u32 {
  return select(select(u32(max(x, 0.0)), 0xffffffffu, x >= 0x1p32f), 0u, is_nan(x));
}

// pack2x16float has no set rounding, and gives anything on overflow.
fn half_bits(x: f32) -> u32 {
  let bits = bitcast<u32>(x) & 0x7fffffffu;
  var half = (bits - 0x38000000u + 0xfffu + ((bits >> 13u) & 1u)) >> 13u;
  if (bits < 0x38800000u) { half = u32(round(bitcast<f32>(bits) * 0x1p24f)); }
  if (bits >= 0x477ff000u) { half = select(0x7c00u, 0x7e00u, bits > 0x7f800000u); }
  return half | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

fn round_f32(x: f32) -> f32 {
  return select(x, round(x), magnitude_bits(x) < 0x4b000000u);
}

// x times 2 to the n, for a positive normal x.
fn scale_by_two(x: f32, n: i32) -> f32 {
  let exponent = i32(bitcast<u32>(x) >> 23u) + n;
  if (exponent >= 255) { return infinity(); }
  return select(bitcast<f32>(bitcast<i32>(x) + (n << 23u)), 0.0, exponent <= 0);
}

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

fn exp_f32(x: f32) -> f32 {
  let bounded = clamp(x, -104.0, 89.0);
  let doublings = round(bounded * 1.44269504);
  // ln 2 in two parts, the first so short that its product is exact.
  let rest = fma(doublings, 2.12194440e-4, fma(doublings, -0.693359375, bounded));
  return select(scale_by_two(exp(rest), i32(doublings)), x, is_nan(x));
}

// For x of at most 0, where the built-in is accurate as long as the result matters beside 1.
fn exp_weight(x: f32) -> f32 {
  return select(exp(max(x, -200.0)), x, is_nan(x));
}

fn expm1_f32(x: f32) -> f32 {
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0))))));
  return select(exp_f32(x) - 1.0, series, magnitude_bits(x) < 0x3e800000u);
}

// ln((1 + s) / (1 - s)), for s within ±0.18.
fn log_ratio(s: f32) -> f32 {
  let s2 = s * s;
  return s * (2.0 + s2 * (2.0 / 3.0 + s2 * (2.0 / 5.0 + s2 * (2.0 / 7.0 + s2 * (2.0 / 9.0)))));
}

// For a positive normal x = m times 2 to the e, with m between the roots of a half and of 2: e and ln m.
fn log_parts(x: f32) -> vec2f {
  let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23u;
  let m = bitcast<f32>(bitcast<i32>(x) - (exponent << 23u));
  return vec2f(f32(exponent), log_ratio((m - 1.0) / (m + 1.0)));
}

// The weights are the logarithms of 2 and of e in the wanted base.
fn logarithm(x: f32, weights: vec2f) -> f32 {
  if (magnitude_bits(x) < 0x00800000u) { return minus_infinity(); }
  if (is_negative(x)) { return not_a_number(); }
  return select(x, dot(log_parts(x), weights), is_finite(x));
}

fn log_f32(x: f32) -> f32 {
  return logarithm(x, vec2f(0.693147181, 1.0));
}

fn log2_f32(x: f32) -> f32 {
  return logarithm(x, vec2f(1.0, 1.44269504));
}

fn log1p_f32(x: f32) -> f32 {
  if (magnitude_bits(x) < 0x33000000u) { return x; }
  return select(log_f32(1.0 + x), log_ratio(x / (2.0 + x)), magnitude_bits(x) < 0x3e800000u);
}

fn tanh_f32(x: f32) -> f32 {
  let grown = expm1_f32(2.0 * min(abs(x), 10.0));
  return select(with_sign_of(x, select(grown / (grown + 2.0), 1.0, abs(x) > 9.1)), x, is_nan(x));
}

// For x of at least 0. The polynomial is a least-squares fit of erfc(x) exp(x²) / t, good to 5e-8.
fn erfc_tail(x: f32) -> f32 {
  let bounded = min(x, 10.1);
  let t = 2.0 / (2.0 + bounded);
  let u = t - 0.5;
  let high = -0.171870809 + u * (-0.103145842 + u * (0.0954723788 + u * (0.0490296434 - u * 0.0601323999)));
  let fit = 0.510791372 + u * (0.687160841 + u * (0.558939131 + u * (0.145749596 + u * high)));
  return t * fit * exp_f32(-bounded * bounded);
}

fn erf_f32(x: f32) -> f32 {
  let x2 = x * x;
  let series = 1.0 + x2 * (-1.0 / 3.0 + x2 * (0.1 + x2 * (-1.0 / 42.0 + x2 * (1.0 / 216.0 - x2 / 1320.0))));
  if (magnitude_bits(x) < 0x3f000000u) { return 1.12837917 * x * series; }
  return select(with_sign_of(x, 1.0 - erfc_tail(abs(x))), x, is_nan(x));
}

fn erfc_f32(x: f32) -> f32 {
  let tail = erfc_tail(abs(x));
  return select(select(tail, 2.0 - tail, is_negative(x)), x, is_nan(x));
}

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
    let mantissa = (bits & 0x7fffffu) | 0x800000u;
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
  // The exponent is split so that its products with the base's own are exact.
  let parts = log_parts(base);
  let head = bitcast<f32>(bitcast<u32>(exponent) & 0xfffff000u);
  let small = fma(exponent - head, parts.x, exponent * parts.y * 1.44269504);
  let doublings = round_f32(fma(head, parts.x, small));
  if (magnitude_bits(doublings) > 0x43800000u) { return limit; }
  return scale_by_two(exp2(fma(head, parts.x, -doublings) + small), i32(doublings));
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

// C's fmod. Long division of the mantissas is exact, which the % operator is not.
fn truncated_remainder(a: f32, b: f32) -> f32 {
  let dividend = magnitude_bits(a);
  let divisor = magnitude_bits(b);
  if (divisor < 0x00800000u || !is_finite(a) || is_nan(b)) { return not_a_number(); }
  if (dividend < divisor) { return a; }
  let modulus = (divisor & 0x7fffffu) | 0x800000u;
  var rest = ((dividend & 0x7fffffu) | 0x800000u) % modulus;
  for (var places = (dividend >> 23u) - (divisor >> 23u); places > 0u; places -= min(places, 8u)) {
    rest = (rest << min(places, 8u)) % modulus;
  }
  return select(with_sign_of(a, scale_by_two(f32(rest), i32(divisor >> 23u) - 150)), 0.0, rest == 0u);
}

fn rounds_up(rest: f32, divisor: f32) -> bool {
  return magnitude_bits(rest) != 0u && is_negative(rest) != is_negative(divisor);
}

fn remainder_f32(a: f32, b: f32) -> f32 {
  let rest = truncated_remainder(a, b);
  return select(rest, rest + b, rounds_up(rest, b));
}

fn floor_div_f32(a: f32, b: f32) -> f32 {
  if (magnitude_bits(b) < 0x00800000u) { return a / b; }
  let rest = truncated_remainder(a, b);
  return round_f32(div_f32(a - rest, b)) - f32(rounds_up(rest, b));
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

let functions: Map<string, string> | undefined;

/** The library's functions that `code` calls without declaring, directly or through each other. */
export function libraryFor(code: string): string {
  functions ??= new Map(SOURCE.split('\n\n').map((source) => [/^fn (\w+)/m.exec(source)?.[1] as string, source]));
  const needed = new Map<string, string>();
  const scan = (text: string) => {
    for (const [, name] of text.matchAll(/\b([a-z]\w*)\(/g)) {
      const source = functions?.get(name);
      if (!source || needed.has(name) || code.includes(`fn ${name}(`)) continue;
      needed.set(name, source);
      scan(source);
    }
  };
  scan(code);
  return [...needed.values()].join('\n\n');
}
