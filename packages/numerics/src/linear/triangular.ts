import { concat, diagonal, gemm, scope, type Tensor } from '@tensorloom/core';
import { block, rowsOf } from './matrices.js';
import { iterate, PANEL, planned, splitOf } from './panels.js';

// Substitution. Multiplying by inverted blocks would take fewer dispatches, but leaves large residuals if they are ill-conditioned.

/** c − a · b. */
export function minusProduct(c: Tensor, a: Tensor, b: Tensor): Tensor {
  return gemm(a, b, { alpha: -1, c });
}

/** Solves (I + below) · x = b, where `below` has zeros on and above its diagonal. */
export function substitute(below: Tensor, b: Tensor): Tensor {
  const n = rowsOf(below);
  if (n <= PANEL) return substituteInPanel(below, b);
  return scope(() => {
    const half = splitOf(n);
    const top = substitute(block(below, [0, half], [0, half]), block(b, [0, half]));
    const rest = minusProduct(block(b, [half]), block(below, [half], [0, half]), top);
    return concat([top, substitute(block(below, [half], [half]), rest)], -2);
  });
}

const substituteInPanel = /* @__PURE__ */ planned((below: Tensor, b: Tensor) =>
  iterate(Math.floor(rowsOf(below) / 2), b, (x, pair) => eliminatePair(below, x, 2 * pair)),
);

/** Takes the unknowns k and k + 1 out of the later equations, in one dispatch. */
function eliminatePair(below: Tensor, x: Tensor, k: number): Tensor {
  // With the shape of x, the second unknown fuses into the update. A single row would be stored, by a dispatch of its own.
  const first = block(x, k).broadcastTo(x.shape);
  const second = block(x, k + 1).sub(block(below, k + 1, k).mul(first));
  return x.sub(block(below, null, k).mul(first)).sub(block(below, null, k + 1).mul(second));
}

/** Solves t · x = b, and reads only the lower triangle of t. */
export function solveLower(t: Tensor, b: Tensor): Tensor {
  return scope(() => {
    const pivots = diagonal(t).unsqueeze(-1);
    return substitute(t.div(pivots).tril(-1), b.div(pivots));
  });
}

/** Solves t · x = b, and reads only the upper triangle of t. Read backwards, that is a lower one. */
export function solveUpper(t: Tensor, b: Tensor): Tensor {
  return scope(() =>
    solveLower(t.flip([-2, -1]), b.flip(-2))
      .flip(-2)
      .contiguous(),
  );
}
