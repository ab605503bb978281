// Matrices on the host, in float64, by which the tests judge results that PyTorch's need not equal.

export interface Matrix {
  readonly rows: number;
  readonly columns: number;
  readonly values: ArrayLike<number>;
}

export function tabulate(rows: number, columns: number, element: (i: number, j: number) => number): Matrix {
  const values = new Float64Array(rows * columns).map((_, at) => element(Math.floor(at / columns), at % columns));
  return { rows, columns, values };
}

export const at = ({ columns, values }: Matrix, i: number, j: number) => values[i * columns + j];
export const identity = (n: number) => tabulate(n, n, (i, j) => Number(i === j));
export const transposed = (a: Matrix) => tabulate(a.columns, a.rows, (i, j) => at(a, j, i));
export const rounded = (a: Matrix): Matrix => ({ ...a, values: Float32Array.from(a.values) });
export const timesDiagonal = (a: Matrix, diagonal: (j: number) => number) =>
  tabulate(a.rows, a.columns, (i, j) => at(a, i, j) * diagonal(j));

/** Uniform in [-1, 1), as in make-fixtures.py. */
export function noise(seed: number, rows: number, columns: number): Matrix {
  return tabulate(rows, columns, (i, j) => {
    let bits = Math.imul(i * columns + j + seed * 1000003, 0x9e3779b1);
    bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
    return (Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35) >>> 8) / 2 ** 23 - 1;
  });
}

export function product(a: Matrix, b: Matrix): Matrix {
  const [left, right] = [a, transposed(b)].map(({ values }) => Float64Array.from(values));
  const depth = a.columns;
  return tabulate(a.rows, b.columns, (i, j) => {
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += left[i * depth + k] * right[j * depth + k];
    return sum;
  });
}

function size({ values }: Matrix): number {
  return Math.sqrt(Float64Array.from(values).reduce((sum, value) => sum + value * value, 0));
}

/** ‖a · x − b‖ / (‖a‖ ‖x‖), by Frobenius norms. */
export function backwardError(a: Matrix, x: Matrix, b: Matrix): number {
  const found = product(a, x);
  return size(tabulate(b.rows, b.columns, (i, j) => at(found, i, j) - at(b, i, j))) / (size(a) * size(x));
}

/** The sine transform, with its rows and columns shuffled. */
function orthogonal(seed: number, n: number): Matrix {
  const keys = noise(seed, 2, n);
  const [rows, columns] = [0, 1].map((row) =>
    Array.from({ length: n }, (_, i) => i).sort((i, j) => at(keys, row, i) - at(keys, row, j)),
  );
  return tabulate(
    n,
    n,
    (i, j) => Math.sqrt(2 / (n + 1)) * Math.sin((Math.PI * (rows[i] + 1) * (columns[j] + 1)) / (n + 1)),
  );
}

/** A matrix with these singular values, or for a symmetric one these eigenvalues. */
export function withSpectrum(n: number, value: (k: number) => number, isSymmetric: boolean): Matrix {
  return product(timesDiagonal(orthogonal(2, n), value), transposed(orthogonal(isSymmetric ? 2 : 3, n)));
}
