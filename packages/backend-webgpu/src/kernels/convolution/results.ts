import {
  type Bound,
  type BoundOperand,
  type MatmulKernel,
  mergeLoops,
  productOfWindows,
  type SlidingKernel,
  sizeOf,
} from '@tensorloom/core/backend';
import { Formula } from '../../wgsl/formula.js';
import { Writer } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';

/** A convolution's output and epilogue, as those of a product whose n may be several loops: `[groups, outputs, ...n, k]`. */
export type Results = Bound<MatmulKernel>;

/** The loops that are not summed. */
export const KEPT = 5;

/** The taps of a gradient become one loop, unless the epilogue tells them apart. */
export function resultsOf(kernel: Bound<SlidingKernel>): Results {
  const results = productOfWindows(kernel);
  return kernel.kind === 'convolution' ? results : mergeLoops(results, 2, KEPT);
}

/**
 * Declares `finish`, which writes up to four neighbouring sums through the epilogue, or as they are to `partials`. Its column counts
 * through `lengths`, whose last may be longer than its loop. Sums that lie beyond a loop are dropped.
 */
export function declareResults(
  shader: Shader,
  results: Results,
  lengths: readonly number[],
  parts: number,
  partials?: BoundOperand,
  count = 4,
): void {
  const { shape } = results;
  const lastAxis = shape.length - 2;
  const quadAxis = count === 4 ? lastAxis : undefined;
  const { code, index } = shader.unravel('spot', 'column', lengths);
  const last = index[index.length - 1];
  const length = shader.param('last_length', shape[lastAxis]);
  const output = new Writer(shader, 'output', partials ?? results.outputs[0], shape.with(-1, parts), quadAxis);
  const epilogue = partials
    ? undefined
    : new Formula(shader, 'epilogue', results.epilogue, results, output.isAligned ? lastAxis : undefined);
  const at = (counter: string) => ['matrix', 'row', ...index.with(-1, counter), partials && 'part'];
  const one = at(`${last} + lane`);
  const store = output.isAligned
    ? `${epilogue?.quad('finished', at(last), 'sums') ?? 'let finished = sums;'}
      ${output.at(at(last), 'finished')}`
    : `for (var lane = 0u; lane < min(${count}u, ${length} - ${last}); lane++) {
        ${output.at(one, epilogue?.at(one, 'sums[lane]') ?? 'sums[lane]')}
      }`;
  shader.declare(`fn finish(matrix: u32, part: u32, row: u32, column: u32, sums: vec4f) {
    ${code}
    if (row >= ${shader.param('m', shape[1])} || column >= ${shader.param('n', sizeOf(lengths))} || ${last} >= ${length}) { return; }
    ${store}
  }`);
}
