import type { AttentionGradientKernel, Bound } from '@tensorloom/core/backend';
import { ATTENTION_MATRICES, attentionRules, attentionSizes, byName } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import type { Shader } from '../../wgsl/shader.js';
import { lines, vec4Of } from '../../wgsl/syntax.js';
import { inAttempts } from './attempts.js';
import { storeQuad } from './finish.js';
import { type Counts, Grid, type GridBlock, type Staged } from './grid.js';
import { declareRules, leadOf, type Rules } from './rules.js';
import { forEachBlock, keyCountOf, loopsOf, type Work } from './work.js';

// The backward pass on the grid. A gradient is a weighted sum too, whose weights come from scores that are computed again:
//
//   of   own rows      others         weights                  sum of
//   q    q, cotangent  k, v           gradients of q · k       k
//   k    k, v          q, cotangent   gradients of q · k       q
//   v    k             q              attention's own weights  cotangent
//
// Each workgroup owns the rows that it writes, so there are no atomics, and the result is the same every time.

export function attentionGradient(shader: Shader, kernel: Bound<AttentionGradientKernel>, block: GridBlock): Recipe {
  const work = { kernel, sharing: 1, parts: 1 };
  const grid = new Grid(shader, work, block);
  const rules = declareRules(shader, work, 'singly');
  declareSummaries(shader, work);
  declareWeight(shader, kernel, rules);
  declareStore(shader, work, kernel.of);
  const named = { ...block, name: `gradient of ${kernel.of} (${block.name})` };
  return kernel.of === 'q' ? byQueries(shader, work, named, grid) : byKeys(shader, work, named, grid, rules);
}

/** A seen query or key that is not finite is in the weights already, unless it has left the score without a slope. */
const hasWeight: Counts = (weight) => `magnitude_bits(${weight}) != 0u`;

function byQueries(shader: Shader, work: Work, block: GridBlock, grid: Grid): Recipe {
  const own = { first: 'first_row', end: 'params.last_row + 1u' };
  const others = { first: 'start', end: 'end' };
  const scored = [grid.own('q', own), grid.other('k', others)] as const;
  const valued = [grid.own('cotangent', own), grid.other('v', others)] as const;
  const weigh = (r: number, j: number) => [`row${r}`, `summary${r}`, `start + ${grid.otherAt(j)}`];
  return forEachBlock(
    shader,
    work,
    block,
    /* wgsl */ `${grid.place}
    ${grid.eachRow(
      (r, row) => `let row${r} = row_of(head, first_row + ${row}, key_count);
      let summary${r} = summary_of(head, first_row + ${row});`,
    )}
    ${walk(shader, grid, block, { scored, valued, summed: scored[1], before: '', weigh, counts: hasWeight })}`,
  );
}

function byKeys(
  shader: Shader,
  work: Work & { readonly kernel: AttentionGradientKernel },
  block: GridBlock,
  grid: Grid,
  rules: Rules,
): Recipe {
  const { kernel } = work;
  const { heads, queries, keys } = attentionSizes(kernel);
  const own = { first: 'first_row', end: 'key_count' };
  const others = { first: 'start', end: 'end' };
  const scored = [grid.own('k', own), grid.other('q', others)] as const;
  const cotangent = grid.other('cotangent', others);
  const isOfKeys = kernel.of === 'k';
  const before = lines(
    4,
    (j) => `let row${j} = row_of(head, start + ${grid.otherAt(j)}, key_count);
    let summary${j} = summary_of(head, start + ${grid.otherAt(j)});`,
  );
  const weigh = (_: number, j: number, row: string) => [`row${j}`, `summary${j}`, `first_row + ${row}`];
  const valued = isOfKeys ? ([grid.own('v', own), cotangent] as const) : undefined;
  const isSeen: Counts = (_weight, place, _r, row) =>
    rules.sees(`row_of(head, start + ${place}, key_count)`, `first_row + ${row}`);
  const [summed, counts] = isOfKeys ? [scored[1], hasWeight] : [cotangent, isSeen];
  const allQueries = shader.param('queries', queries);
  const narrowByPosition = () => /* wgsl */ `
    // The query whose own position is the first key, and those after it, as far as the window reaches.
    let aligned = i32(first_row) - ${leadOf(shader, kernel)};
    begin = u32(max(0, aligned));
    end = min(end, u32(max(0, aligned + i32(${shader.param('reach', (kernel.window || queries + keys) + block.rows - 1)}))));`;

  return shader.forEachGroup(
    block.name,
    heads * ceilDiv(keys, block.rows),
    block.threads,
    /* wgsl */ `let head = group % ${shader.param('heads', heads)};
    let first_row = group / params.heads * ${block.rows}u;
    ${keyCountOf(shader, work)}
    var begin = 0u;
    var end = select(0u, ${allQueries}, first_row < key_count);
    ${kernel.causal === 'none' ? '' : narrowByPosition()}
    ${grid.place}
    ${walk(shader, grid, block, { scored, valued, summed, before, weigh, counts })}`,
  );
}

interface Walk {
  /** The own rows and the others whose products are q · k, and those whose products are cotangent · v. */
  readonly scored: readonly [Staged, Staged];
  readonly valued?: readonly [Staged, Staged];
  readonly summed: Staged;
  readonly counts: Counts;
  /** Starts each block of others. */
  readonly before: string;
  /** The row, the summary and the key of a product. */
  weigh(r: number, j: number, row: string): string[];
}

function walk(
  shader: Shader,
  grid: Grid,
  block: GridBlock,
  { scored, valued, summed, before, weigh, counts }: Walk,
): string {
  const isStaged = summed === scored[1] && summed.chunks === 1;
  const weight = (r: number, j: number, row: string) =>
    `weight_in_sum(product${r}[${j}], ${valued ? `by_weight${r}[${j}]` : '0.0'}, ${weigh(r, j, row).join(', ')})`;
  return inAttempts(
    shader,
    /* wgsl */ `${grid.eachSum(summed.columns, (sum) => `var ${sum} = vec4f();`)}
    ${grid.prepare(scored[0])}
    ${valued ? grid.prepare(valued[0]) : ''}
    for (var start = begin; start < end; start += ${block.keys}u) {
      ${before}
      ${valued ? grid.multiply('by_weight', ...valued) : ''}
      ${grid.multiply('product', ...scored)}
      ${grid.eachRow((r, row) =>
        grid.setWeights(
          row,
          vec4Of((j) => weight(r, j, row)),
        ),
      )}
      ${isStaged ? '' : `workgroupBarrier();\n${summed.stage('0u')}`}
      ${grid.addUp(summed, counts)}
    }
    ${grid.eachSum(
      summed.columns,
      (sum, _, row, column) => `all_sums += ${sum};
      store(head, first_row + ${row}, ${column}, ${sum});`,
    )}`,
  );
}

/** Declares `summary_of`. A query beyond the last has an inverse sum of weights of zero, and so no weight. */
function declareSummaries(shader: Shader, work: Work): void {
  const { kernel } = work;
  const loops = loopsOf(shader, work);
  const summaries = shader.bind('summaries', byName(kernel.inputs).summary, kernel.shape, 'read', 'vec4f');
  shader.declare(/* wgsl */ `struct Summary { row_max: f32, inverse_sum: f32, agreement: f32 }

  fn summary_of(head: u32, query: u32) -> Summary {
    if (query >= ${shader.param('queries', attentionSizes(kernel).queries)}) { return Summary(0x1.fffffep+127f, 0.0, 0.0); }
    ${loops.code}
    let quad = summaries[(${summaries.of(loops.index({ queries: 'query' }))}) / 4u];
    return Summary(quad.x, quad.y, quad.z);
  }`);
}

function declareWeight(shader: Shader, kernel: AttentionGradientKernel, rules: Rules): void {
  const { of } = kernel;
  const { hasDropout } = attentionRules(kernel);
  const dropped = (value: string) =>
    hasDropout ? `${rules.kept(value, 'row', 'key')} * ${shader.namedScalar(kernel, 'gain', 'f32')}` : value;
  const result =
    of === 'v'
      ? dropped('weight')
      : `weight * (${dropped('by_weight')} - summary.agreement) * ${rules.slope('product')}`;
  shader.declare(/* wgsl */ `fn weight_in_sum(product: f32, by_weight: f32, row: Row, summary: Summary, key: u32) -> f32 {
    let score = ${rules.score('product', 'row', 'key')};
    let weight = exp_weight(score - summary.row_max) * summary.inverse_sum;
    return select(${result}, 0.0, is_hidden(score));
  }`);
}

function declareStore(shader: Shader, work: Work, of: AttentionGradientKernel['of']): void {
  const [rows, columns] = ATTENTION_MATRICES[of];
  const sizes = attentionSizes(work.kernel);
  shader.declare(/* wgsl */ `fn store(head: u32, row: u32, column: u32, values: vec4f) {
    if (row >= ${shader.param(rows, sizes[rows])} || column >= ${sizes[columns]}u) { return; }
    ${storeQuad(shader, work, { [rows]: 'row' }, columns)}
  }`);
}
