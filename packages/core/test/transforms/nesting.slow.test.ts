import * as tl from '@tensorloom/core';
import { attention, conv1d, crossEntropy, dropout, layerNorm } from '@tensorloom/core/fused';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { THOROUGH } from '../../../../test/thorough.js';
import { NOTHING, useFreshDevice } from '../device.js';
import { expectSame, looped, noise, unrolled } from './compare.js';

// Random programs under random nests of transforms, against the same nests spelled with loops and `grad`.

const fresh = useFreshDevice();
const N = 3;

const cube = tl.customGrad((x) => {
  const square = x.square();
  return { value: square.mul(x), backward: (g) => [g.mul(square).mul(3)] };
});
const picksFrom = (x) => x.mul(5).floor().cast('int32').remainder(N);

/** Each takes two earlier matrices of N × N, and gives another. */
const OPS = {
  add: (x, y) => x.add(y.slice(1)),
  mul: (x, y) => x.mul(y.transpose()),
  scale: (x) => x.mul(0.5).neg(),
  shift: (x) => x.add(1),
  sin: (x) => x.sin(),
  where: (x, y) => tl.where(y.greater(0.1), x, 0),
  flip: (x) => x.flip(0).contiguous(),
  concat: (x, y) => tl.concat([x.slice([1]), y.slice([0, 1])]),
  matmul: (x, y) => x.matmul(y).mul(0.3),
  vectors: (x, y) =>
    x
      .matmul(y.slice(0))
      .unsqueeze(1)
      .matmul(y.slice([2]))
      .mul(0.2),
  mean: (x, y) => y.sub(x.mean(0)),
  cumSum: (x) => x.cumSum(0),
  take: (x, y) => x.take(picksFrom(y.slice(0))),
  scatterAdd: (x, y) => x.scatterAdd(picksFrom(y), y, 1),
  softmax: (x) => x.softmax(0),
  layerNorm: (x, y) => layerNorm(x, y.slice(0), null, { eps: 0.1 }),
  crossEntropy: (x, y) => y.mul(crossEntropy(x, picksFrom(y.slice(0)))).tanh(),
  attention: (x, y) => attention(x, y, x, { causal: true }),
  conv1d: (x, y) => conv1d(x, y.unsqueeze(1), null, { padding: 1, groups: N }).mul(0.3),
  dropout: (x) => dropout(x, 0.3, { seed: 1 }),
  customGrad: (x) => cube(x.tanh()),
  checkpoint: (x, y) => tl.checkpoint((x) => x.tanh().mul(y).sin())(x),
  stopGradient: (x, y) => x.stopGradient().mul(y),
};

const distance = fc.nat(3);
const programs = fc.array(fc.tuple(fc.constantFrom(...Object.keys(OPS)), distance, distance), {
  minLength: 1,
  maxLength: 5,
});

function functionOf(lines) {
  return (x, w) => {
    const values = [w, x];
    const earlier = (back) => values[values.length - 1 - (back % values.length)];
    for (const [op, a, b] of lines) values.push(OPS[op](earlier(a), earlier(b)));
    return earlier(0).add(earlier(1));
  };
}

const once = (make) => (fn) => (x, w) => {
  using made = make(fn);
  return made(x, w);
};
const both = ([byX, byW]) => byX.add(byW.mul(0.7));
const pulled = (fn, x, w, cotangent) => tl.grad(([x, w]) => fn(x, w).mul(cotangent).sum())([x, w]);
const units = () => tl.eye(N * N, { dtype: 'float64' }).reshape([-1, N, N]);

const REAL = {
  vmap: tl.vmap,
  scan: tl.scan,
  compile: once(tl.compile),
  checkpoint: tl.checkpoint,
  jvp: (fn, primals, tangents) => tl.jvp(fn, primals, tangents)[1],
  vjp: (fn, x, w, cotangent) => tl.vjp(fn, x, w)[1](cotangent),
  jacobian: tl.jacobian,
};

const PLAIN: typeof REAL = {
  vmap: looped,
  scan: unrolled,
  compile: (fn) => fn,
  checkpoint: (fn) => fn,
  // Each element of the tangent is a row of the Jacobian, times the tangents.
  jvp: (fn, [x, w], [dx, dw]) =>
    looped((unit) => both(pulled(fn, x, w, unit).map((row, i) => row.mul([dx, dw.div(0.7)][i]).sum())))(
      units(),
    ).reshape([N, N]),
  vjp: pulled,
  jacobian: (fn) => (x, w) => looped((unit) => pulled(fn, x, w, unit)[0])(units()),
};

const pair = (x) => tl.stack([x, x.cos()]);

/** Each makes a function of two matrices into another. */
const WRAPPERS = {
  vmap:
    (fn, { vmap }) =>
    (x, w) =>
      vmap(fn, { inAxes: [0, null] })(pair(x), w).mean(0),
  vmapOfWeights:
    (fn, { vmap }) =>
    (x, w) =>
      vmap((w) => fn(x, w))(pair(w)).prod(0),
  scan:
    (fn, { scan }) =>
    (x, w) => {
      const [last, ys] = scan((carry, x) => [fn(carry.add(x), w).tanh(), carry.mul(x)], x, pair(x));
      return last.add(ys.sum(0));
    },
  grad: (fn) => (x, w) => both(pulled(fn, x, w, x.sin())),
  vjp:
    (fn, { vjp }) =>
    (x, w) =>
      both(vjp(fn, x, w, w.cos())),
  jvp:
    (fn, { jvp }) =>
    (x, w) =>
      jvp(fn, [x, w], [w.sin(), x]),
  jacobian:
    (fn, { jacobian }) =>
    (x, w) =>
      jacobian(fn)(x, w).reshape([N, N, N, N]).sin().sum([0, 3]),
  compile: (fn, { compile }) => compile(fn),
  checkpoint: (fn, { checkpoint }) => checkpoint(fn),
};

/** The plain spelling of these calls the function for each element. */
const isCostly = (name) => name === 'jvp' || name === 'jacobian';

function expectNestToMatch(nest: string[], lines): void {
  const run = (transforms) => () =>
    nest.reduce((fn, name) => WRAPPERS[name](fn, transforms), functionOf(lines))(noise(1, N, N), noise(2, N, N));
  expectSame(run(REAL), run(PLAIN), 1e-7);
  expect(fresh.live()).toEqual(NOTHING);
}

const names = Object.keys(WRAPPERS);

it.each(names)('%s gives on random programs what its plain spelling does', (name) => {
  const property = fc.property(programs, (lines) => expectNestToMatch([name], lines));
  fc.assert(property, { seed: 1, numRuns: 12 });
});

it.each(names)('%s goes around every transform', (outer) => {
  const lines = [
    ['matmul', 0, 1],
    ['checkpoint', 0, 2],
    ['customGrad', 0, 0],
  ];
  for (const inner of names) expectNestToMatch([inner, outer], lines);
});

function expectDeepNestsToMatch(parameters: { seed: number; numRuns: number }): void {
  const nests = fc.array(fc.constantFrom(...names), { minLength: 2, maxLength: 4 });
  const cheap = nests.filter((nest) => nest.filter(isCostly).length < 2);
  fc.assert(fc.property(cheap, programs, expectNestToMatch), parameters);
}

it('takes deeper nests of random programs', () => expectDeepNestsToMatch({ seed: 1, numRuns: 20 }));

it('takes many more of them', { ...THOROUGH, timeout: 900_000 }, () =>
  expectDeepNestsToMatch({ seed: 2, numRuns: 600 }),
);
