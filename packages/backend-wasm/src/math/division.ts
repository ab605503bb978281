import { loop } from '../assembler/control.js';
import { type Floats, floats, type Ints, narrow } from '../assembler/numbers.js';

// Python's quotients and remainders.

/** Long division takes this many binary places at a time, so that each product is exact in float64. */
const PLACES = 24;
/** Enough for the largest float32 over the smallest. */
const MOST_STEPS = 12;

/** C's `fmod`, exactly. */
function truncatedRemainder(a: Floats, b: Floats): Floats {
  const [dividend, divisor] = [a.abs(), b.abs()];
  const isLong = divisor.mul(2 ** PLACES).isAtMost(dividend);
  const steps = isLong.any().select(MOST_STEPS, 1);
  const rests = dividend.widen().map((half) => half.variable());
  const units = divisor.widen().map((half) => half.variable());
  const scaleUnits = (factor: number) => {
    for (const unit of units) unit.set(unit.mul(factor));
  };
  loop(1, steps, 1, () => scaleUnits(2 ** PLACES));
  loop(0, steps, 1, () => {
    for (const [half, rest] of rests.entries()) rest.set(rest.sub(rest.div(units[half]).floor().mul(units[half])));
    scaleUnits(2 ** -PLACES);
  });
  return narrow(rests).timesSignOf(a).unless(dividend.isLess(divisor), a);
}

/** Whether the quotient was truncated upwards. */
function overshoots(rest: Floats, b: Floats) {
  return rest.xor(b).isNegative().andNot(rest.equals(0));
}

export function remainder(a: Floats, b: Floats): Floats {
  const rest = truncatedRemainder(a, b);
  return rest.add(b.when(overshoots(rest, b), 0));
}

/** Not floor(a / b): that quotient may round up to an integer that the exact one does not reach. */
export function floorDiv(a: Floats, b: Floats): Floats {
  const rest = truncatedRemainder(a, b);
  const [rests, divisors, excess] = [rest, b, floats(1).when(overshoots(rest, b), 0)].map((part) => part.widen());
  const wholes = a.widen().map((half, i) => half.sub(rests[i]).div(divisors[i]).round().sub(excess[i]));
  return a.div(b).when(b.equals(0), narrow(wholes));
}

/** SIMD cannot divide integers, but float64 does so exactly. By zero it gives 0. */
export function integerFloorDiv(a: Ints, b: Ints): Ints {
  const divisors = b.widen();
  // The addition leaves the quotient, wrapped, in the lower word.
  const [low, high] = a.widen().map((half, i) =>
    half
      .div(divisors[i])
      .floor()
      .add(1.5 * 2 ** 52),
  );
  return a
    .filled(0)
    .or(low.shuffle(high, [0, 2, 4, 6]))
    .unless(b.equals(0), 0);
}

export function integerRemainder(a: Ints, b: Ints): Ints {
  return a.sub(integerFloorDiv(a, b).mul(b)).unless(b.equals(0), 0);
}
