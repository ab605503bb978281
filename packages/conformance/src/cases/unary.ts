import {
  acos,
  acosh,
  asin,
  asinh,
  atan,
  atanh,
  bitwiseNot,
  cosh,
  DTYPES,
  type DType,
  elu,
  hardSigmoid,
  hardSwish,
  log2,
  log10,
  mish,
  sinh,
  type Tensor,
  tan,
} from '@tensorloom/core';
import { decode, encode, isFloat, range } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { input } from '../harness/inputs.js';
import type { Magnitude, Tolerance, Trial } from '../harness/trial.js';
import {
  anyFloat,
  eitherSign,
  extremes,
  FLOATS,
  integers,
  logUniform,
  mixture,
  type Sampler,
  small,
  specials,
  startingWith,
  typical,
  uniform,
} from '../harness/values.js';

interface Unary extends Tolerance {
  /** By default the op of the same name. */
  readonly run?: (x: Tensor) => Tensor;
  /** Where it is hardest to get right. Each is swept beside the whole range of floats. */
  readonly stretches?: readonly Sampler[];
  /** Stands in for the whole range of floats. */
  readonly domain?: Sampler;
}

const SWEEP_LENGTH = 4096;

/** A result that passed through a subnormal sigmoid may be lost, though |x| < 100 times it is a normal number. */
const UNDERFLOW = 1e-30;

/** GELU's tail is about exp(-x²/2), which magnifies the rounding of its argument x² times. */
const geluMagnitude: Magnitude = ([x], y) => y.abs().mul(x.square().minimum(200).div(20).add(1)).add(UNDERFLOW);

/** The quotient of a sine and a cosine whose errors are absolute. */
const tanMagnitude: Magnitude = ([x], y) => y.abs().add(1).div(x.cos().abs());

function offPoles(angles: Sampler): Sampler {
  return (random, index) => {
    const angle = angles(random, index);
    // Whichever format it is stored in, which moves it by more than the margin for a narrow float.
    const stored = FLOATS.map((dtype) => decode(encode([angle], dtype), dtype)[0]);
    return stored.some((value) => Math.abs(Math.cos(value)) < 1e-3) ? 0 : angle;
  };
}

const nearZero = eitherSign(logUniform(1e-9, 1));
const nearOne: Sampler = (random, index) => 1 + nearZero(random, index);
const halves: Sampler = (random, index) => integers(-2000, 2000)(random, index) / 2;
/** Where floats run out of fractions, and where a detour through int32 overflows. */
const largeWholes = eitherSign(logUniform(2 ** 20, 2 ** 33));
/** The neighbours of a half, which adding 0.5 rounds wrongly. */
const nearHalves = startingWith([0.5 - 2 ** -25, 2 ** -25 - 0.5, 0.5 + 2 ** -24, 2 ** 23 + 1, 2 ** 23 - 0.5], halves);
const angles = mixture(uniform(-1e5, 1e5), eitherSign(logUniform(1e-9, 6e4)), uniform(-7, 7));
/** Up to the brink of float32's overflow at 88.723, and then beyond it. */
const exponents = [uniform(-104, 88.72), uniform(88, 88.72), uniform(88.73, 200), uniform(-12, 11), nearZero];

const rounding: Unary = { stretches: [nearHalves, largeWholes] };
const arithmetic: Unary = { accuracy: 'arithmetic' };
const transcendental = (...stretches: Sampler[]): Unary => ({ accuracy: 'transcendental', stretches });
const periodic: Unary = { accuracy: 'transcendental', magnitude: 1, domain: angles };
const gelu: Unary = { ...transcendental(uniform(-15, 8), nearZero), magnitude: geluMagnitude };

const UNARY = {
  neg: {},
  abs: {},
  sign: {},
  floor: rounding,
  ceil: rounding,
  round: rounding,
  trunc: rounding,
  isNan: {},
  isInf: {},
  isFinite: {},
  logicalNot: {},
  relu: {},
  square: arithmetic,
  sqrt: arithmetic,
  rsqrt: arithmetic,
  reciprocal: arithmetic,
  leakyRelu: { ...arithmetic, run: (x) => x.leakyRelu(0.2) },
  exp: transcendental(...exponents),
  expm1: transcendental(...exponents),
  log: transcendental(nearOne, uniform(0.4, 2.5)),
  log2: transcendental(nearOne, uniform(0.4, 2.5)),
  log1p: transcendental(nearZero, uniform(-1, 2)),
  tanh: transcendental(nearZero, uniform(-12, 12), uniform(-100, 100)),
  erf: transcendental(nearZero, uniform(-6, 6)),
  sigmoid: transcendental(uniform(-104, 20), nearZero),
  softplus: transcendental(uniform(-104, 30), nearZero),
  silu: { ...transcendental(uniform(-104, 20), nearZero), magnitude: UNDERFLOW },
  gelu,
  sin: periodic,
  cos: periodic,
  tan: { accuracy: 'transcendental', magnitude: tanMagnitude, domain: offPoles(angles) },
} satisfies Record<string, Unary>;

const nearUnit = eitherSign(nearOne);
/** The hyperbolic sine and cosine overflow float32 at 89.416. */
const hyperbolic = transcendental(eitherSign(uniform(0, 89.41)), uniform(-12, 12), nearZero);

/** The functions that are no methods. They meet their dtypes as the others do, so a few of those serve, and spare many shaders. */
const SPECIAL: [run: (x: Tensor) => Tensor, unary: Unary][] = [
  [asin, transcendental(uniform(-1, 1), nearUnit, nearZero)],
  [acos, transcendental(uniform(-1, 1), nearUnit, nearZero)],
  [atan, transcendental(uniform(-8, 8), nearZero)],
  [sinh, hyperbolic],
  [cosh, hyperbolic],
  [asinh, transcendental(uniform(-8, 8), nearZero)],
  [acosh, transcendental(nearOne, uniform(1, 8))],
  [atanh, transcendental(uniform(-1, 1), nearUnit, nearZero)],
  [log10, transcendental(nearOne, uniform(0.4, 2.5))],
  [elu, transcendental(uniform(-20, 100), nearZero)],
  [hardSigmoid, arithmetic],
  [hardSwish, arithmetic],
  [mish, { ...transcendental(uniform(-104, 30), nearZero), magnitude: UNDERFLOW }],
];

export function* unaryCases(): Iterable<Case> {
  for (const [op, unary] of Object.entries<Unary>(UNARY)) {
    const run = unary.run ?? ((x: Tensor) => x[op as keyof typeof UNARY]());
    for (const dtype of DTYPES) {
      if (op !== 'neg' || dtype !== 'bool') yield* casesOf(op, dtype, '', { ...unary, run });
    }
  }
  for (const [run, unary] of SPECIAL) {
    const dtypes = run === asinh ? DTYPES : (['float32', 'float64'] as const);
    for (const dtype of dtypes) yield* casesOf(run.name, dtype, '', { ...unary, run });
  }
  for (const dtype of DTYPES.filter((dtype) => !isFloat(dtype))) {
    yield* casesOf('bitwiseNot', dtype, '', { run: (x) => bitwiseNot(x) });
  }
  for (const dtype of FLOATS) {
    yield* casesOf('gelu', dtype, 'tanh-', { ...gelu, run: (x) => x.gelu({ approximate: 'tanh' }) });
  }

  yield comparison('tan', 'float32', 'near-zero', trialOf('float32', nearZero, { ...transcendental(), run: tan }));
  const powers = range(254).map((i) => 2 ** (i - 126));
  const exactLog = trialOf(
    'float32',
    startingWith(powers, () => 1),
    { run: log2 },
  );
  yield comparison('log2', 'float32', 'powers-of-two', exactLog);
}

type Runnable = Unary & Required<Pick<Unary, 'run'>>;

function* casesOf(op: string, dtype: DType, prefix: string, unary: Runnable): Iterable<Case> {
  const { domain, stretches = [] } = unary;
  const trial = (values: Sampler) => trialOf(dtype, values, unary);
  if (!isFloat(dtype)) {
    const values = domain ? small(dtype, 200) : startingWith(specials(dtype), typical(dtype));
    yield comparison(op, dtype, `${prefix}values`, trial(values));
    return;
  }
  const edges = [...specials(dtype), ...(domain ? [] : extremes(dtype))];
  yield comparison(op, dtype, `${prefix}values`, trial(startingWith(edges, domain ?? typical(dtype))));
  yield comparison(op, dtype, `${prefix}sweep`, [domain ?? anyFloat(dtype), ...stretches].map(trial));
}

function trialOf(dtype: DType, values: Sampler, { run, accuracy, magnitude }: Runnable): Trial {
  return { inputs: [input(dtype, [SWEEP_LENGTH], values)], run: ([x]) => run(x), accuracy, magnitude };
}
