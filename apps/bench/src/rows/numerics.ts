// The rows of batched `solve` and `cholesky` and of `rfft`, and their right answers.
import type { Elements } from './inputs.js';
import { type Operation, type Shape, show, type Workload } from './workload.js';

function row(title: string, operation: Operation, inputs: Shape[], output: Shape): Workload {
  return {
    name: `${title} f32`,
    group: 'Linear algebra and FFT',
    operation,
    dtype: 'float32',
    inputs,
    output,
    copies: 1,
    metric: { unit: 'µs a call' },
    targets: [{ kind: 'timesBestPeer', atLeast: 1, among: ['jax-js'] }],
    onlyFor: ['ours'],
    yardsticks: ['torch'],
  };
}

/** The matrices are those of the batched products. The signals are Whisper's frames, a batch of clips, and one long recording. */
export function numericsRows(long: (length: number) => number): Workload[] {
  const batches = [
    [long(4096), 16, 16],
    [long(512), 64, 64],
  ];
  const signals = [
    [long(3000), 400],
    [long(256), 4096],
    [1, long(2 ** 20)],
  ];
  return [
    ...batches.map((a) => row(`solve ${a[0]} of ${a[1]}²`, { kind: 'solve' }, [a, [a[0], a[1], 1]], a.slice(0, 2))),
    ...batches.map((a) => row(`cholesky ${a[0]} of ${a[1]}²`, { kind: 'cholesky' }, [a], a)),
    ...signals.map((x) => ({
      ...row(`rfft ${show(x)}`, { kind: 'rfft' }, [x], [2, x[0], x[1] / 2 + 1]),
      heights: [x[0], x[0]],
    })),
  ];
}

/**
 * Makes n × n matrices of noise well-conditioned. For `cholesky` they are symmetric, with n added along the diagonal. For `solve` it is
 * added along the other diagonal, so that rows must be swapped. torch_worker.py does the same.
 */
export function conditioned(noise: Elements, kind: 'solve' | 'cholesky', n: number): Elements {
  return (index) => {
    const [i, j] = [Math.floor(index / n) % n, index % n];
    const value = noise(kind === 'cholesky' && j > i ? index + (j - i) * (n - 1) : index);
    return Math.fround(value + (j === (kind === 'cholesky' ? i : n - 1 - i) ? n : 0));
  };
}

const matrixAt = (a: Elements, index: number, n: number) =>
  Array.from({ length: n }, (_, i) => Array.from({ length: n }, (_, j) => a((index * n + i) * n + j)));

/** By Gauss-Jordan elimination. With its rows reversed, the matrix needs no pivoting. */
export function solutionOf(a: Elements, b: Elements, index: number, n: number): Elements {
  const rows = matrixAt(a, index, n)
    .map((values, i) => [...values, b(index * n + i)])
    .reverse();
  for (const [k, pivotRow] of rows.entries()) {
    for (const other of rows.filter((each) => each !== pivotRow)) {
      const multiplier = other[k] / pivotRow[k];
      for (let j = k; j <= n; j++) other[j] -= multiplier * pivotRow[j];
    }
  }
  return (k) => rows[k][n] / rows[k][k];
}

/** A row of the factors, with those of all matrices counted through. */
export function choleskyRowOf(a: Elements, row: number, n: number): Elements {
  const lower = matrixAt(a, Math.floor(row / n), n);
  for (const [i, values] of lower.entries()) {
    for (let j = 0; j <= i; j++) {
      for (let k = 0; k < j; k++) values[j] -= values[k] * lower[j][k];
      values[j] = j < i ? values[j] / lower[j][j] : Math.sqrt(values[j]);
    }
    values.fill(0, i + 1);
  }
  return (column) => lower[row % n][column];
}

/** The real parts of all spectra come first, and then the imaginary ones. */
export function spectrumRowOf(x: Elements, row: number, [batch, n]: Shape): Elements {
  const wave = row < batch ? Math.cos : Math.sin;
  return (k) => {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += x((row % batch) * n + j) * wave((-2 * Math.PI * ((j * k) % n)) / n);
    return sum;
  };
}
