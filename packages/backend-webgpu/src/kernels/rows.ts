import { isFloat, type NormKernel, type SoftmaxKernel, sizeOf } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound, Recipe } from '../dispatch/recipe.js';
import type { Variant } from '../tuning/choice.js';
import { declareFold } from '../wgsl/fold.js';
import { isAligned, Reader, Writer } from '../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo, lines, vec4Of } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { fitsWithoutLoops, piecesOf } from './windows.js';

// Softmax and the norms: a team of threads takes a row through its statistics to its result in one dispatch.

type RowKernel = SoftmaxKernel | NormKernel;

/** Beyond this, one workgroup a row is too few, and the decomposition's reductions do better. */
const LONGEST_ROW = 2 ** 16;

/** Neighbouring threads that read neighbouring memory, and threads in all, that a GPU needs to run at full speed. */
const ENOUGH_THREADS = { perRow: 8, inAll: 2 ** 15 };

interface RowVariant extends Variant {
  /** How many vectors of its row each thread keeps in registers. With none, every pass reads the row again. */
  readonly held: number;
}

export const ROW_VARIANTS: readonly RowVariant[] = [
  { name: 'rows held 4', held: 4 },
  { name: 'rows held 8', held: 8 },
  { name: 'rows streamed', held: 0 },
];

export function supportsRows(kernel: RowKernel, limits: KernelLimits): boolean {
  const { shape, inputs } = kernel;
  const last = shape.length - 1;
  return (
    shape[last] <= LONGEST_ROW && inputs.every(({ dtype }) => isFloat(dtype)) && fitsWithoutLoops(kernel, last, limits)
  );
}

export function planRows(kernel: Bound<SoftmaxKernel> | Bound<NormKernel>, planner: Planner): void {
  const last = kernel.shape.length - 1;
  const variants = ROW_VARIANTS.filter(({ held }) => held === 0 || kernel.shape[last] <= held * 4 * WORKGROUP_SIZE);
  const { variant } = planner.target.choose({ variants });
  for (const piece of piecesOf(kernel, last, planner.limits)) {
    planner.dispatch((shader) => {
      const team = rowTeam(shader, piece, variant);
      return piece.kind === 'softmax'
        ? softmaxShader(team, piece)
        : normShader(team, piece, shader.scalar('eps', 0, 'f32'));
    });
  }
}

function lanesFor(rows: number, quads: number, { held }: RowVariant): number {
  const forSpeed = Math.min(quads, Math.max(ENOUGH_THREADS.perRow, ENOUGH_THREADS.inAll / rows));
  return Math.min(WORKGROUP_SIZE, ceilPowerOfTwo(Math.max(quads / Math.max(1, held), forSpeed)));
}

/** WGSL for one element of the row, and the same elements of the other inputs. */
type OfElement = (x: string, ...extras: string[]) => string;

type RowTeam = ReturnType<typeof rowTeam>;

/** What the two shaders share. */
function rowTeam(shader: Shader, { shape, inputs, outputs }: Bound<RowKernel>, variant: RowVariant) {
  const last = shape.length - 1;
  const rows = sizeOf(shape.slice(0, -1));
  const laneCount = lanesFor(rows, ceilDiv(shape[last], 4), variant);
  const [lanes, length] = [shader.param('lanes', laneCount), shader.param('length', shape[last])];
  const row = shader.unravel('i', `min(row, ${shader.param('rows', rows)} - 1u)`, shape.slice(0, -1));

  // A thread takes four elements at a time: a vector if it can, or else four that lie a team apart.
  const isVector = [inputs[0], outputs[0]].every((operand) => isAligned(operand, shape, last));
  const [width, spread] = isVector ? ['4u', '1u'] : ['1u', lanes];
  const quadAxis = isVector ? last : undefined;
  const [x, ...extras] = inputs.map((input, i) => new Reader(shader, `input${i}`, input, shape, quadAxis));
  const quadOf = (reader: Reader, step: string) =>
    isVector
      ? reader.quad([...row.index, step], `${length} - 1u`)
      : vec4Of((lane) => reader.at([...row.index, `min(${step} + ${lane}u * ${spread}, ${length} - 1u)`]));

  const heldStep = (i: number) => `lane * ${width} + ${4 * i}u * ${lanes}`;
  /** `body` sees `x`, the four elements from `step` on. */
  const overRow = (body: string) =>
    variant.held > 0
      ? lines(variant.held, (i) => `if (${heldStep(i)} < end) { let step = ${heldStep(i)}; let x = held${i}; ${body} }`)
      : `for (var step = ${heldStep(0)}; step < end; step += 4u * ${lanes}) { let x = ${quadOf(x, 'step')}; ${body} }`;
  return {
    length,
    /** Statements that define `name` as `term` over the row, joined by `joined` from `empty`. */
    fold(name: string, empty: string, joined: string, term: OfElement): string {
      declareFold(shader, `fold_${name}`, 'f32', lanes, joined);
      const join = (lane: number) => `own_${name} = fold_${name}_pair(own_${name}, ${term(`x[${lane}]`)});`;
      return `var own_${name} = ${empty};
      ${overRow(lines(4, (lane) => (isVector ? join(lane) : `if (step + ${lane}u * ${spread} < end) { ${join(lane)} }`)))}
      let ${name} = fold_${name}(own_${name}, thread, lane, 1u);`;
    },
    finish(name: string, statistics: string, result: OfElement): Recipe {
      const output = new Writer(shader, 'output', outputs[0], shape, quadAxis);
      const write = `${lines(extras.length, (i) => `let extra${i} = ${quadOf(extras[i], 'step')};`)}
        let results = ${vec4Of((lane) => result(`x[${lane}]`, ...extras.map((_, i) => `extra${i}[${lane}]`)))};
        ${output.quad([...row.index, 'step'], 'results', 'end', spread)}`;
      return shader.forEachGroup(
        `${name} (${variant.name})`,
        ceilDiv(rows * laneCount, WORKGROUP_SIZE),
        WORKGROUP_SIZE,
        /* wgsl */ `let lane = thread % ${lanes};
        let row = group * (${WORKGROUP_SIZE}u / ${lanes}) + thread / ${lanes};
        let end = select(0u, ${length}, row < params.rows);
        ${row.code}
        ${lines(variant.held, (i) => `let held${i} = ${quadOf(x, heldStep(i))};`)}
        ${statistics}
        ${overRow(write)}`,
      );
    },
  };
}

function softmaxShader(team: RowTeam, kernel: SoftmaxKernel): Recipe {
  // If the peak drops a NaN, the total still picks it up.
  const statistics = /* wgsl */ `${team.fold('peak', 'minus_infinity()', 'max(a, b)', (x) => x)}
    ${team.fold('total', '0.0f', 'a + b', (x) => `exp_weight(${x} - peak)`)}
    let norm = ${kernel.log ? 'log_f32(total)' : 'div_f32(1.0, total)'};`;
  return kernel.log
    ? team.finish('logSoftmax', statistics, (x) => `(${x} - peak) - norm`)
    : team.finish('softmax', statistics, (x) => `exp_f32(${x} - peak) * norm`);
}

function normShader(team: RowTeam, { centered, hasWeight, hasBias }: NormKernel, eps: string): Recipe {
  const count = `f32(${team.length})`;
  const statistics = /* wgsl */ `${centered ? team.fold('total', '0.0f', 'a + b', (x) => x) : 'let total = 0.0f;'}
    let mean = div_f32(total, ${count});
    ${team.fold('squares', '0.0f', 'a + b', (x) => `(${x} - mean) * (${x} - mean)`)}
    let scale = div_f32(1.0, sqrt_f32(squares / ${count} + ${eps}));`;
  return team.finish(
    centered ? 'layerNorm' : 'rmsNorm',
    statistics,
    (x, ...extras) =>
      `(${x} - mean) * scale${hasWeight ? ` * ${extras[0]}` : ''}${hasBias ? ` + ${extras.at(-1)}` : ''}`,
  );
}
