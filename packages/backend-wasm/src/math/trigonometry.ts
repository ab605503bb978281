import { compute, IMPORTS } from '../assembler/code.js';
import { when } from '../assembler/control.js';
import { Floats, floats, narrow } from '../assembler/numbers.js';
import { LANES, type Mask } from '../assembler/vector.js';

/** Up to here, float64 keeps an angle to 1e-9 as it takes whole turns off. */
const LARGEST_REDUCED = 2 ** 22;

export const sin = (x: Floats) => sinusoid('sin', x);
export const cos = (x: Floats) => sinusoid('cos', x);

function sinusoid(name: 'sin' | 'cos', x: Floats): Floats {
  const wide = x.widen();
  const turns = wide.map((half) => half.mul(2 / Math.PI).round());
  const angle = narrow(wide.map((half, index) => turns[index].mulAdd(-Math.PI / 2, half)));
  // The addition leaves the count of quarter turns in the lowest bits.
  const quadrant = narrow(turns).add(1.5 * 2 ** 23 + Number(name === 'cos')).bits;

  const square = angle.mul(angle);
  const sine = angle.mul(square.polynomial([1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880]));
  const cosine = square.polynomial([1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320]);
  const value = cosine.when(quadrant.and(1).equals(1), sine).xor(quadrant.and(2).shiftLeft(30)).variable();
  const isHuge = floats(LARGEST_REDUCED).isLess(x.abs());
  when(isHuge.any(), () => value.set(byHost(name, x).when(isHuge, value)));
  return value;
}

/** Calls JavaScript's function on each lane. */
function byHost(name: (typeof IMPORTS)[number], x: Floats): Floats {
  let { register } = x;
  for (let lane = 0; lane < LANES; lane++) {
    const argument = compute('f64', 'f64.promote_f32', [
      compute('f32', 'f32x4.extract_lane', [register], [lane], lane),
    ]);
    const result = compute('f32', 'f32.demote_f64', [
      compute('f64', 'call', [argument], [IMPORTS.indexOf(name)], name),
    ]);
    register = compute('v128', 'f32x4.replace_lane', [register, result], [lane], lane);
  }
  return new Floats(register);
}

export function atan2(y: Floats, x: Floats): Floats {
  const [rise, run] = [y.abs(), x.abs()];
  const small = rise.atMost(run);
  const ratio = small.div(rise.atLeast(run)).unless(rise.equals(run), 1).unless(small.equals(0), 0);
  // Past an eighth of π, measure from the diagonal instead, so that the series stays short.
  const isSteep = floats(Math.SQRT2 - 1).isLess(ratio);
  const r = ratio.sub(1).div(ratio.add(1)).when(isSteep, ratio);
  const series = r.mul(r).polynomial([1, -1 / 3, 1 / 5, -1 / 7, 1 / 9, -1 / 11, 1 / 13, -1 / 15]);
  const mirrored = (angle: Floats, about: number, mask: Mask) => floats(about).sub(angle).when(mask, angle);
  const inOctant = r.mulAdd(series, floats(Math.PI / 4).when(isSteep, 0));
  const angle = mirrored(mirrored(inOctant, Math.PI / 2, run.isLess(rise)), Math.PI, x.isNegative());
  return angle.timesSignOf(y).or(x.isNan()).or(y.isNan());
}
