// JavaScript has no error function. These two expansions reach float64 accuracy on their sides of the crossover.
const CROSSOVER = 2;
const TERMS = 60;

export function erf(x: number): number {
  return Math.abs(x) < CROSSOVER ? erfNearZero(x) : Math.sign(x) * (1 - erfcFarOut(Math.abs(x)));
}

export function erfc(x: number): number {
  return x < CROSSOVER ? 1 - erf(x) : erfcFarOut(x);
}

/** A series whose terms all have one sign, so nothing cancels. */
function erfNearZero(x: number): number {
  let sum = x;
  for (let n = 1, term = x; Math.abs(term) > Math.abs(sum) * Number.EPSILON; n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/** Laplace's continued fraction. */
function erfcFarOut(x: number): number {
  let fraction = x;
  for (let n = TERMS; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / (fraction * Math.sqrt(Math.PI));
}
