// What the fixtures cannot show: sizes that are split into panels, results that are not unique, long signals, and failed checks.
import assert from 'node:assert/strict';
import { CheckError, compile, grad, type Tensor } from '@tensorloom/core';
import {
  cholesky,
  eigh,
  fft,
  inv,
  irfft,
  lstsq,
  qr,
  rfft,
  slogdet,
  solve,
  solveTriangular,
  svd,
} from '@tensorloom/numerics';
import { assertClose, type Bench, type Case } from './cases.js';
import {
  at,
  backwardError,
  identity,
  type Matrix,
  noise,
  product,
  tabulate,
  timesDiagonal,
  transposed,
  withSpectrum,
} from './host.js';

const upload = (bench: Bench, { rows, columns, values }: Matrix) => bench.tensor(values, [rows, columns]);
const matrixOf = (rows: number, values: number[]): Matrix => ({ rows, columns: values.length / rows, values });

function assertEqual(found: Matrix, expected: Matrix, tolerance = 1e-5): void {
  assertClose(found.values, Array.from(expected.values), tolerance);
}

function assertOrthonormal(columns: Matrix): void {
  assertEqual(product(transposed(columns), columns), identity(columns.columns));
}

/** More than two panels, and no whole number of them. */
const SPLIT = 133;

const panelCases: Case[] = [
  {
    name: 'solve and its gradient across panels',
    async run(bench) {
      const [a, b, weights] = [noise(1, SPLIT, SPLIT), noise(2, SPLIT, 3), noise(3, SPLIT, 3)];
      const [onA, onB, onWeights] = [a, b, weights].map((each) => upload(bench, each));
      const [x, byB] = await bench.read(() => [solve(onA, onB), grad((b) => solve(onA, b).mul(onWeights).sum())(onB)]);
      assert.ok(backwardError(a, matrixOf(SPLIT, x), b) < 1e-7);
      assert.ok(backwardError(transposed(a), matrixOf(SPLIT, byB), weights) < 1e-7);
    },
  },
  {
    name: 'slogdet and cholesky across panels',
    async run(bench) {
      const a = withSpectrum(SPLIT, (k) => 1 + k, true);
      const swapped = tabulate(SPLIT, SPLIT, (i, j) => at(a, (i + 1) % SPLIT, j < 2 ? 1 - j : j));
      const [sign, log] = await bench.read(() => slogdet(upload(bench, swapped)));
      const expected = Array.from({ length: SPLIT }, (_, k) => Math.log(1 + k)).reduce((sum, each) => sum + each);
      assertClose([...sign, ...log], [-1, expected], 1e-6);
      const lower = matrixOf(SPLIT, (await bench.read(() => cholesky(upload(bench, a))))[0]);
      assertEqual(product(lower, transposed(lower)), a);
    },
  },
  ...[noise(1, 150, 70), noise(1, 70, 90), tabulate(20, 20, () => 1)].map((a) => ({
    name: `qr of ${a.rows} × ${a.columns}`,
    async run(bench: Bench) {
      const [q, r] = await bench.read(() => qr(upload(bench, a)));
      assertOrthonormal(matrixOf(a.rows, q));
      assertEqual(product(matrixOf(a.rows, q), matrixOf(Math.min(a.rows, a.columns), r)), a);
    },
  })),
  {
    name: 'lstsq of many rows shares a coefficient between repeated columns',
    async run(bench) {
      const [features, rows] = [noise(1, 20000, 2), 20000];
      const a = tabulate(rows, 4, (i, j) => [1, 1000 * at(features, i, 0), at(features, i, 1), at(features, i, 1)][j]);
      const b = product(a, matrixOf(4, [3, 0.001, 4, 0]));
      const [x] = await bench.read(() => lstsq(upload(bench, a), upload(bench, b)));
      assertClose(x, [3, 0.001, 2, 2], 1e-4);
    },
  },
];

/** Those on which Jacobi's method is slowest, and those whose vectors are not unique. */
const SPECTRA: Record<string, (k: number) => number> = {
  'falling by seven powers of ten': (k) => 10 ** (-k / 3),
  'in one tight cluster': (k) => 1 + 10 ** (-k / 3),
  'of two values': (k) => 1 + (k % 2),
  'of rank 3': (k) => Math.max(0, 3 - k),
  'of zeros': () => 0,
};

const spectrumCases = Object.entries(SPECTRA).map(([name, value]): Case => {
  const n = 21;
  const falling = Array.from({ length: n }, (_, k) => value(k)).sort((a, b) => b - a);
  return {
    name: `eigh and svd with a spectrum ${name}`,
    async run(bench) {
      const [symmetric, general] = [withSpectrum(n, value, true), withSpectrum(n, value, false)];
      const [values, vectors] = await bench.read(() => eigh(upload(bench, symmetric)));
      const [u, s, vh] = await bench.read(() => svd(upload(bench, general)));
      assertClose(values.toReversed(), falling, 2e-6);
      assertClose(s, falling, 2e-6);
      for (const basis of [vectors, u, vh]) assertOrthonormal(matrixOf(n, basis));
      const scaled = (columns: number[], by: number[]) => timesDiagonal(matrixOf(n, columns), (j) => by[j]);
      assertEqual(product(scaled(vectors, values), transposed(matrixOf(n, vectors))), symmetric);
      assertEqual(product(scaled(u, s), matrixOf(n, vh)), general);
    },
  };
});

const unitsCase: Case = {
  name: 'eigh and svd find small values beside a feature in far larger units',
  async run(bench) {
    // Without the first feature's share, what is left is [[2, 1], [1, 2]].
    const a = bench.tensor([1e10, 1e5, 0, 1e5, 3, 1, 0, 1, 2], [3, 3]);
    const [values] = await bench.read(() => eigh(a));
    const [, s] = await bench.read(() => svd(a));
    assertClose([values[0], values[1], s[2], s[1]], [1, 3, 1, 3], 1e-5);
  },
};

const gradientCases: Case[] = [
  {
    name: 'repeated and zero values leave the gradients of values finite',
    async run(bench) {
      const [ofTrace] = await bench.read(() => grad((a) => eigh(a).values.sum())(upload(bench, identity(3))));
      assertClose(ofTrace, Array.from(identity(3).values), 1e-6);
      const a = bench.tensor([2, 0, 0, 0, 0, 0], [3, 2]);
      const [ofSquares] = await bench.read(() => grad((a) => svd(a).s.square().sum())(a));
      assertClose(ofSquares, [4, 0, 0, 0, 0, 0], 1e-6);
    },
  },
  {
    name: 'a gradient is differentiable by its cotangent alone',
    async run(bench) {
      const [a, b] = [bench.tensor([0, 2, 4, 0], [2, 2]), bench.tensor([1, 3], [2])];
      const pulledBack = (cotangent: Tensor) => grad((b) => solve(a, b).mul(cotangent).sum())(b);
      const [found] = await bench.read(() => grad((cotangent) => pulledBack(cotangent).mul(b).sum())(b));
      assertClose(found, [0.75, 0.5], 1e-6);
    },
  },
];

function signalCase(n: number): Case {
  return {
    name: `fft, rfft and irfft of ${n} samples`,
    async run(bench) {
      const [re, im] = [noise(1, 1, n), noise(2, 1, n)];
      const [onRe, onIm] = [re, im].map((part) => upload(bench, part));
      const found = await bench.read(() => fft({ re: onRe, im: onIm }));
      for (const k of [0, 1, n >> 2, (n >> 1) + 3, n - 1]) {
        const expected = [0, 0];
        for (let j = 0; j < n; j++) {
          const angle = (-2 * Math.PI * ((j * k) % n)) / n;
          expected[0] += re.values[j] * Math.cos(angle) - im.values[j] * Math.sin(angle);
          expected[1] += re.values[j] * Math.sin(angle) + im.values[j] * Math.cos(angle);
        }
        assertClose([found[0][k], found[1][k]], expected, 2e-6, Math.sqrt(n));
      }
      const [again] = await bench.read(() => irfft(rfft(onRe), { n }));
      assertClose(again, Array.from(re.values), 4e-6);
    },
  };
}

const SINGULAR = [1, 0, 0, 1, 1, 2, 2, 4];
const FAILURES: [message: string, call: (a: Tensor) => object, batch: number[]][] = [
  ['solve: the matrix is singular', (a) => solve(a, a), SINGULAR],
  ['inv: the matrix is singular', (a) => inv(a), SINGULAR],
  ['inv: the matrix is singular', grad((a) => inv(a).sum()), [1, 0, 0, 1, 0.3, 0.7, 0.3, 0.7]],
  ['solveTriangular: the matrix is singular', (a) => solveTriangular(a, a), [1, 0, 0, 1, 1, 5, 5, 0]],
  ['cholesky: the matrix is not positive definite', (a) => cholesky(a), [1, 0, 0, 1, 1, 2, 2, 1]],
  ['cholesky: the matrix is not positive definite', (a) => cholesky(a), SINGULAR],
  ['eigh: the iteration did not converge', (a) => eigh(a), [1, 0, 0, 1, 1, 0, 0, Number.NaN]],
  ['svd: the iteration did not converge', (a) => svd(a), [1, 0, 0, 1, 1, Infinity, 0, 1]],
];

const failureCases = FAILURES.map(
  ([message, call, values]): Case => ({
    name: `${message}: ${values.slice(4).join(' ')}`,
    async run(bench) {
      const compiled = compile(call);
      for (const attempt of [call, compiled]) {
        const isExpected = (error: Error) => error instanceof CheckError && error.message.startsWith(message);
        await assert.rejects(
          bench.read(() => attempt(bench.tensor(values, [2, 2, 2]))),
          isExpected,
        );
        // The failure stays with its own results.
        await bench.read(() => attempt(bench.tensor([2, 1, 1, 3, 3, 1, 1, 2], [2, 2, 2])));
      }
      compiled.dispose();
    },
  }),
);

export const PROPERTY_CASES = [
  ...panelCases,
  ...spectrumCases,
  unitsCase,
  ...gradientCases,
  ...[400, 2 * 127, 1009, 3 * 5 * 7 * 11 * 13].map(signalCase),
  ...failureCases,
];

export const LONG_SIGNAL_CASES = [2 ** 20, 100003].map(signalCase);
