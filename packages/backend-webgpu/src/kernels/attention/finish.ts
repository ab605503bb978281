import type { BoundOperand, Recipe } from '../../dispatch/recipe.js';
import { Writer } from '../../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo } from '../../wgsl/syntax.js';
import { foldByTeams, TEAM_VARIANTS } from '../teams.js';
import { type Loop, loopsOf, placeOfRow, sizesOf, type Work } from './work.js';

/** The peak of a row that has seen no key. */
export const NO_PEAK = '-0x1.fffffep+127f';

/** Eight neighbouring threads read neighbouring quads of a part. */
const MOST_LANES = WORKGROUP_SIZE / 8;

/** For each query and part, the quads of its sums, and then one with its peak and its total. */
export function partialsShape({ kernel, parts }: Work): number[] {
  const { heads, queries, valueDim } = sizesOf(kernel);
  return [heads * queries, parts, ceilDiv(valueDim, 4) + 1, 4];
}

/** Declares `finish`, which takes four of a row's sums. It writes them as a part, or divides them by the total. */
export function declareFinish(shader: Shader, work: Work): void {
  const { queries, valueDim } = sizesOf(work.kernel);
  const store = work.partials ? storePart(shader, work, work.partials) : storeResult(shader, work);
  shader.declare(/* wgsl */ `fn finish(first_head: u32, part: u32, row: u32, column: u32, sums: vec4f, peak: f32, total: f32) {
    if (row > ${shader.param('last_row', queries * work.sharing - 1)} || column >= ${valueDim}u) { return; }
    ${placeOfRow(shader, work.sharing)}
    ${store}
  }`);
}

function storeResult(shader: Shader, { kernel }: Work): string {
  const gain = kernel.hasDropout ? shader.scalar('gain', 5, 'f32') : '1.0';
  const place = loopsOf(shader, kernel).index({ queries: 'query' });
  const statistics = kernel.outputs.slice(1).map((operand, i) => {
    const name = ['peak', 'total'][i];
    return `if (column == 0u) { ${new Writer(shader, `${name}s`, operand, kernel.shape).at(place, name)} }`;
  });
  return /* wgsl */ `let values = select(sums * div_f32(${gain}, total), vec4f(), magnitude_bits(total) == 0u);
    ${storeQuad(shader, kernel, { queries: 'query' }, 'valueDim')}
    ${statistics.join('\n')}`;
}

/** Writes `values` to a row of the first output, from `column` on and as far as the row goes. It needs `head`. */
export function storeQuad(
  shader: Shader,
  kernel: Work['kernel'],
  row: Partial<Record<Loop, string>>,
  along: Loop,
): string {
  const loops = loopsOf(shader, kernel);
  const output = new Writer(shader, 'output', kernel.outputs[0], kernel.shape, loops.axis(along));
  const at = (column: string) => loops.index({ ...row, [along]: column });
  const lanes = `min(4u, ${sizesOf(kernel)[along]}u - column)`;
  const byLane = () => `for (var i = 0u; i < ${lanes}; i++) { ${output.at(at('column + i'), 'values[i]')} }`;
  return `${loops.code}\n${output.isAligned ? output.at(at('column'), 'values') : byLane()}`;
}

function storePart(shader: Shader, work: Work, partials: BoundOperand): string {
  const shape = partialsShape(work);
  const [, parts, cells] = shape;
  shader.bind('partials', partials, shape, 'read_write', 'vec4f');
  const query = `head * ${shader.param('queries', sizesOf(work.kernel).queries)} + query`;
  return /* wgsl */ `let start = ((${query}) * ${shader.param('parts', parts)} + part) * ${cells}u;
    partials[start + column / 4u] = sums;
    if (column == 0u) { partials[start + ${cells - 1}u] = vec4(peak, total, 0.0, 0.0); }`;
}

/** Brings the parts of each row to one peak, adds them, and writes the result. */
export function joinParts(shader: Shader, work: Work, partials: BoundOperand): Recipe {
  const shape = partialsShape(work);
  const [rows, parts, cells] = shape;
  const quads = cells - 1;
  const queries = shader.param('queries', sizesOf(work.kernel).queries);
  shader.bind('partials', partials, shape, 'read', 'vec4f');
  declareFinish(shader, { kernel: work.kernel, sharing: 1, parts: 1 });
  shader.declare(/* wgsl */ `struct Part { sums: vec4f, peak: f32, total: f32 }

  fn join(a: Part, b: Part) -> Part {
    let peak = max(a.peak, b.peak);
    let share = vec2(exp_weight(a.peak - peak), exp_weight(b.peak - peak));
    return Part(a.sums * share.x + b.sums * share.y, peak, a.total * share.x + b.total * share.y);
  }`);
  const lanes = Math.min(MOST_LANES, ceilPowerOfTwo(parts));
  const folds = { results: rows * quads, steps: parts, lanesAdjacent: false };
  return foldByTeams(
    shader,
    'attention parts',
    { ...folds, lanes, parts: 1, span: parts, variant: TEAM_VARIANTS[0] },
    {
      type: 'Part',
      empty: `Part(vec4f(), ${NO_PEAK}, 0.0)`,
      joined: 'join(a, b)',
      before: `let row = result / ${quads}u; let quad = result % ${quads}u;`,
      step: /* wgsl */ `let start = (row * params.steps + step) * ${cells}u;
        let tally = partials[start + ${quads}u];
        let value = Part(partials[start + quad], tally.x, tally.y);`,
      after: `finish(row / ${queries}, 0u, row % ${queries}, quad * 4u, total.sums, total.peak, total.total);`,
    },
  );
}
