import type { Bound, BoundOperand, MatmulKernel } from '@tensorloom/core/backend';
import { Formula } from '../../wgsl/formula.js';
import { Writer } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { wgslTypeOf } from '../../wgsl/syntax.js';

/** Declares `params.m`, `params.n` and `finish`, which writes four neighbouring sums through the epilogue, or as they are to `partials`. */
export function declareFinish(
  shader: Shader,
  kernel: Bound<MatmulKernel>,
  parts: number,
  partials?: BoundOperand,
): void {
  const { shape } = kernel;
  const columnAxis = shape.length - 2;
  shader.param('m', shape[columnAxis - 1]);
  shader.param('n', shape[columnAxis]);
  const batch = shader.unravel('i', 'matrix', shape.slice(0, -3));
  const output = new Writer(shader, 'output', partials ?? kernel.outputs[0], shape.with(-1, parts), columnAxis);
  const epilogue = partials
    ? undefined
    : new Formula(shader, 'epilogue', kernel.epilogue, kernel, output.isAligned ? columnAxis : undefined);
  const at = (column: string) => [...batch.index, 'row', column, partials && 'part'];
  const result = (lane: string) => epilogue?.at(at(`column + ${lane}`), `sums[${lane}]`) ?? `sums[${lane}]`;
  // Rows of an odd length, such as a vocabulary's, start anywhere in a word. Half a word takes two atomic operations.
  const pair = () => `if (at % 2u == 0u && lane + 1u < count) {
    lane++;
    ${output.storePair('at', 'value', result('lane'))}
    continue;
  }`;
  const store = output.isAligned
    ? `${epilogue?.quad('results', at('column'), 'sums') ?? 'let results = sums;'}
      ${output.at(at('column'), 'results')}`
    : `let count = min(4u, params.n - column);
      for (var lane = 0u; lane < count; lane++) {
        let at = ${output.addresses.of(at('column + lane'))};
        let value = ${result('lane')};
        ${output.storesPairs ? pair() : ''}
        ${output.store('at', 'value')}
      }`;
  shader.declare(`fn finish(matrix: u32, part: u32, row: u32, column: u32, sums: vec4<${wgslTypeOf(kernel.type)}>) {
    if (row >= params.m || column >= params.n) { return; }
    ${batch.code}
    ${store}
  }`);
}
