/** The exponential, the logarithms, and what is built on them. */
export const EXPONENTIAL = /* wgsl */ `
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

// For a positive normal x = m times 2 to the e, with m between the roots of a half and of 2: e and m.
fn split_exponent(x: f32) -> vec2f {
  let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23u;
  return vec2f(f32(exponent), bitcast<f32>(bitcast<i32>(x) - (exponent << 23u)));
}

// The weights are the logarithms of 2 and of e in the wanted base.
fn logarithm(x: f32, weights: vec2f) -> f32 {
  if (magnitude_bits(x) < 0x00800000u) { return minus_infinity(); }
  if (is_negative(x)) { return not_a_number(); }
  let parts = split_exponent(x);
  return select(x, dot(vec2f(parts.x, log_ratio((parts.y - 1.0) / (parts.y + 1.0))), weights), is_finite(x));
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
`;
