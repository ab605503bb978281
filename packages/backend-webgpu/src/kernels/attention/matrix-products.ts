import type { AttentionLoops } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import { lines } from '../../wgsl/syntax.js';
import { type Area, HALVES } from './halves.js';
import { type MatrixBlock, stageOf } from './matrix-blocks.js';

/**
 * The WGSL that the subgroups of matrix attention run. Each has its own rows of the strip, and loads and stores them as one, in
 * order, so it needs no barrier between two of these.
 */
export interface Products {
  /** Takes the queries from their area, and starts the sums. */
  readonly start: string;
  /** Leaves the products of queries and keys in the strip. */
  readonly score: string;
  /** Adds the values, times the weights in the strip, to the sums. */
  readonly addValues: string;
  /** The sums pass through the strip in this many chunks of columns. */
  readonly chunks: number;
  storeSums(chunk: number): string;
  loadSums(chunk: number): string;
}

export function productsOf(kernel: AttentionLoops, block: MatrixBlock): Products {
  const { q, k, v, strip, depth, width } = stageOf(kernel, block);
  const { keys, subgroups, unit } = block;
  const left = `subgroup_matrix_left<f16, ${unit.k}, ${unit.m}>`;
  const right = `subgroup_matrix_right<f16, ${unit.n}, ${unit.k}>`;
  const result = `subgroup_matrix_result<f32, ${unit.n}, ${unit.m}>`;
  // The remainder proves every offset in range, so no bounds check is compiled in.
  const ownRows = `subgroup % ${subgroups}u * ${unit.m}u`;
  const place = (area: Area, row: string, cell: string) => `&stage, ${area.start}u + ${row} * ${area.pitch}u + ${cell}`;
  const load = (type: string, area: Area, row: string, cell: string, order = 'row_major') =>
    `subgroupMatrixLoad<${type}, ${order}>(${place(area, row, cell)}, ${area.pitch}u)`;
  const store = (matrix: string, cell: string) =>
    `subgroupMatrixStore<row_major>(${place(strip, ownRows, cell)}, ${matrix}, ${strip.pitch}u);`;
  const add = (sum: string, a: string, b: string) => `${sum} = subgroupMatrixMultiplyAccumulate(${a}, ${b}, ${sum});`;
  // A workgroup may have more subgroups than the block needs.
  const ifNeeded = (code: string) => `if (subgroup < ${subgroups}u) {\n${code}\n}`;
  const eachStep = (code: string) => ifNeeded(`for (var step = 0u; step < ${keys / unit.k}u; step++) {\n${code}\n}`);
  const eachProduct = (line: (product: string, firstKey: number) => string) =>
    lines(keys / unit.n, (i) => line(`product${i}`, i * unit.n));
  const eachSum = (chunk: number, line: (sum: string, cell: string) => string) => {
    const first = (chunk * keys) / unit.n;
    return ifNeeded(
      lines(Math.min(keys / unit.n, width - first), (c) => line(`sum${first + c}`, `${(c * unit.n) / 4}u`)),
    );
  };
  const [depthCells, widthCells] = [unit.k / HALVES, unit.n / HALVES];

  return {
    start: `${lines(depth, (d) => `let query${d} = ${load(left, q, ownRows, `${d * depthCells}u`)};`)}
      ${lines(width, (c) => `var sum${c} = ${result}();`)}`,
    // Each product waits for the last one of its sum, so the sums take turns.
    score: ifNeeded(
      `${eachProduct((product) => `var ${product} = ${result}();`)}
      ${lines(depth, (d) =>
        eachProduct((product, key) =>
          add(product, `query${d}`, load(right, k, `${key}u`, `${d * depthCells}u`, 'col_major')),
        ),
      )}
      ${eachProduct((product, key) => store(product, `${key / 4}u`))}`,
    ),
    addValues: eachStep(
      `let leading = ${load(left, strip, ownRows, `step * ${2 * depthCells}u`)};
      let rest = ${load(left, strip, ownRows, `step * ${2 * depthCells}u + ${depthCells}u`)};
      ${lines(
        width,
        (c) => `let value${c} = ${load(right, v, `step * ${unit.k}u`, `${c * widthCells}u`)};
        ${add(`sum${c}`, 'leading', `value${c}`)}
        ${add(`sum${c}`, 'rest', `value${c}`)}`,
      )}`,
    ),
    chunks: ceilDiv(width * unit.n, keys),
    storeSums: (chunk) => eachSum(chunk, store),
    loadSums: (chunk) => eachSum(chunk, (sum, cell) => `${sum} = ${load(result, strip, ownRows, cell)};`),
  };
}
