// On matrices of 512 × 512 in float32, each residual must be within 10 times PyTorch's, which scripts/make-fixtures.py records.
import assert from 'node:assert/strict';
import type { Tensor } from '@tensorloom/core';
import { cholesky, eigh, inv, lstsq, qr, solve, solveTriangular, svd } from '@tensorloom/numerics';
import type { Case } from './cases.js';
import recorded from './fixtures/residuals.json' with { type: 'json' };
import {
  at,
  backwardError,
  identity,
  type Matrix,
  noise,
  rounded,
  tabulate,
  timesDiagonal,
  transposed,
  withSpectrum,
} from './host.js';

const SIZE = 512;
const SIDES = 8;

function matrixFor(name: string, isSymmetric: boolean): Matrix {
  const condition = Number(name.match(/^condition (.*)/)?.[1]);
  if (condition) return withSpectrum(SIZE, (k) => condition ** (-k / (SIZE - 1)), isSymmetric);
  const [random, exponents] = [noise(1, SIZE, SIZE), noise(4, SIZE, 1)];
  if (name === 'random') return random;
  if (name === 'scaled rows') return tabulate(SIZE, SIZE, (i, j) => at(random, i, j) * 10 ** (4 * at(exponents, i, 0)));
  const shift = name === 'dominant' ? 16 : 2;
  return tabulate(SIZE, SIZE, (i, j) => (j > i ? 0 : at(random, i, j) + (i === j ? shift : 0)));
}

/** How to call each op, and its residual from the matrix, the right side and the results. */
const OPS: Record<string, [(a: Tensor, b: Tensor) => object, (a: Matrix, b: Matrix, ...results: Matrix[]) => number]> =
  {
    solve: [solve, (a, b, x) => backwardError(a, x, b)],
    solveTriangular: [solveTriangular, (a, b, x) => backwardError(a, x, b)],
    lstsq: [lstsq, (a, b, x) => backwardError(a, x, b)],
    'lstsq with rcond 0': [(a, b) => lstsq(a, b, { rcond: 0 }), (a, b, x) => backwardError(a, x, b)],
    inv: [(a) => inv(a), (a, _, x) => backwardError(a, x, identity(SIZE))],
    cholesky: [(a) => cholesky(a), (a, _, l) => backwardError(l, transposed(l), a)],
    qr: [(a) => qr(a), (a, _, q, r) => backwardError(q, r, a)],
    eigh: [
      (a) => eigh(a),
      (a, _, values, vectors) =>
        backwardError(
          a,
          vectors,
          timesDiagonal(vectors, (j) => values.values[j]),
        ),
    ],
    svd: [
      (a) => svd(a),
      (a, _, u, s, vh) =>
        backwardError(
          timesDiagonal(u, (j) => s.values[j]),
          vh,
          a,
        ),
    ],
  };

export const RESIDUAL_CASES: Case[] = Object.entries(recorded).map(([name, theirs]) => ({
  name: `residual of ${name}`,
  async run(bench) {
    const [op, kind] = name.split(': ');
    const [call, residualOf] = OPS[op];
    const [a, b] = [rounded(matrixFor(kind, op === 'cholesky' || op === 'eigh')), noise(5, SIZE, SIDES)];
    const results = await bench.read(() =>
      call(bench.tensor(a.values, [SIZE, SIZE]), bench.tensor(b.values, [SIZE, SIDES])),
    );
    const ours = residualOf(a, b, ...results.map((values) => ({ rows: SIZE, columns: values.length / SIZE, values })));
    const figure = `${ours.toExponential(1)}, which is ${(ours / theirs).toFixed(2)} times PyTorch's`;
    assert.ok(ours <= 10 * theirs, figure);
    return figure;
  },
}));
