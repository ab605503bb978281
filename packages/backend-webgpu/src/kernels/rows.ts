import { isFloat, type NormKernel, type SoftmaxKernel, sizeOf } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound, Recipe } from '../dispatch/recipe.js';
import { declareFold } from '../wgsl/fold.js';
import { Reader, Writer } from '../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { fitsWithoutLoops, piecesOf } from './windows.js';

// Softmax and the norms: a team of threads takes a row through its statistics to its result in one dispatch.

type RowKernel = SoftmaxKernel | NormKernel;

/** Beyond this, one workgroup a row is too few, and the decomposition's reductions do better. */
const LONGEST_ROW = 2 ** 16;

export function supportsRows(kernel: RowKernel, limits: KernelLimits): boolean {
  const { shape, inputs } = kernel;
  const last = shape.length - 1;
  return (
    shape[last] <= LONGEST_ROW && inputs.every(({ dtype }) => isFloat(dtype)) && fitsWithoutLoops(kernel, last, limits)
  );
}

export function planRows(kernel: Bound<SoftmaxKernel> | Bound<NormKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, kernel.shape.length - 1, planner.limits)) {
    planner.dispatch((shader) => (piece.kind === 'softmax' ? softmaxShader(shader, piece) : normShader(shader, piece)));
  }
}

/** What the two shaders share. Inside `fold` and `write`, `x` is the current element. */
function rowTeam(shader: Shader, { shape, inputs, outputs }: Bound<RowKernel>) {
  const length = shape[shape.length - 1];
  const rows = sizeOf(shape.slice(0, -1));
  const laneCount = Math.min(WORKGROUP_SIZE, ceilPowerOfTwo(length / 4));
  const lanes = shader.param('lanes', laneCount);
  const { code, index: rowIndex } = shader.unravel('i', 'row', shape.slice(0, -1));
  const index = [...rowIndex, 'step'];
  const [x, ...extras] = inputs.map((input, i) => new Reader(shader, `input${i}`, input, shape).at(index));
  const overRow = (body: string) => `for (var step = lane; step < end; step += ${lanes}) { let x = ${x}; ${body} }`;
  return {
    extras,
    length: shader.param('length', length),
    /** Statements that define `name` as `term` over the row, joined by `joined` from `empty`. */
    fold(name: string, empty: string, joined: string, term: string): string {
      declareFold(shader, `fold_${name}`, 'f32', lanes, joined);
      return `var own_${name} = ${empty};
      ${overRow(`own_${name} = fold_${name}_pair(own_${name}, ${term});`)}
      let ${name} = fold_${name}(own_${name}, thread, lane, 1u);`;
    },
    finish(name: string, statistics: string, result: string): Recipe {
      return shader.forEachGroup(
        name,
        ceilDiv(rows * laneCount, WORKGROUP_SIZE),
        WORKGROUP_SIZE,
        /* wgsl */ `let lane = thread % ${lanes};
        let row = group * (${WORKGROUP_SIZE}u / ${lanes}) + thread / ${lanes};
        let end = select(0u, params.length, row < ${shader.param('rows', rows)});
        ${code}
        ${statistics}
        ${overRow(new Writer(shader, 'output', outputs[0], shape).at(index, result))}`,
      );
    },
  };
}

function softmaxShader(shader: Shader, kernel: Bound<SoftmaxKernel>): Recipe {
  const team = rowTeam(shader, kernel);
  // If the peak drops a NaN, the total still picks it up.
  const statistics = /* wgsl */ `${team.fold('peak', 'minus_infinity()', 'max(a, b)', 'x')}
    ${team.fold('total', '0.0f', 'a + b', 'exp_weight(x - peak)')}
    let norm = ${kernel.log ? 'log_f32(total)' : 'div_f32(1.0, total)'};`;
  return kernel.log
    ? team.finish('logSoftmax', statistics, '(x - peak) - norm')
    : team.finish('softmax', statistics, 'exp_f32(x - peak) * norm');
}

function normShader(shader: Shader, kernel: Bound<NormKernel>): Recipe {
  const team = rowTeam(shader, kernel);
  const count = `f32(${team.length})`;
  const statistics = /* wgsl */ `${kernel.centered ? team.fold('total', '0.0f', 'a + b', 'x') : 'let total = 0.0f;'}
    let mean = div_f32(total, ${count});
    ${team.fold('squares', '0.0f', 'a + b', '(x - mean) * (x - mean)')}
    let scale = div_f32(1.0, sqrt_f32(squares / ${count} + ${shader.scalar('eps', 0, 'f32')}));`;
  const weighted = kernel.hasWeight ? ` * ${team.extras[0]}` : '';
  const shifted = kernel.hasBias ? ` + ${team.extras.at(-1)}` : '';
  return team.finish(kernel.centered ? 'layerNorm' : 'rmsNorm', statistics, `(x - mean) * scale${weighted}${shifted}`);
}
