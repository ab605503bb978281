import {
  type Expression,
  type MatmulKernel,
  type ReduceKernel,
  type Reduction,
  type ScalarType,
  simplify,
  sizeOf,
  spanOf,
  withLoops,
} from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { spell } from '../wgsl/expression.js';
import { declareFold } from '../wgsl/fold.js';
import { Formula } from '../wgsl/formula.js';
import { Reader, Writer } from '../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo, literal, type WgslType, wgslTypeOf } from '../wgsl/syntax.js';
import type { Planner } from './planner.js';
import { halve, loopToCut } from './windows.js';

/** A stage of a reduction. Later stages of an arg-reduction find each value's index in `inputs[indexInput]`. */
type Stage = Bound<ReduceKernel> & { readonly indexInput?: number };

/** How the work is shared out: each result has `parts` teams of `lanes` threads, and each team takes `span` steps. */
interface Teams {
  readonly lanes: number;
  readonly parts: number;
  readonly span: number;
  /** Whether a team's threads are neighbours. If not, neighbours serve neighbouring results. */
  readonly lanesAdjacent: boolean;
}

/** A thread folds at most this many values in a row. The rest is a tree, which keeps long sums accurate. */
const MOST_IN_A_ROW = 128;
/** Enough workgroups to fill a large GPU. */
const ENOUGH_GROUPS = 1024;

export function planReduce(stage: Stage, planner: Planner): void {
  const kept = stage.shape.length - stage.reducedAxes;
  const axis = loopToCut(stage, isArg(stage.reduction) ? kept : stage.shape.length, planner.limits);
  if (axis !== undefined) {
    if (axis < kept) for (const half of halve(stage, axis)) planReduce(half, planner);
    else planInHalves(stage, axis, planner, planReduce);
    return;
  }

  const teams = teamsFor(stage);
  if (teams.parts === 1) {
    planner.dispatch((shader) => reduceShader(shader, stage, teams));
    return;
  }
  const partsShape = [...stage.shape.slice(0, kept), teams.parts];
  const partials = [planner.temporary(typeOf(stage), partsShape)];
  if (isArg(stage.reduction)) partials.push(planner.temporary('int32', partsShape));
  planner.dispatch((shader) => reduceShader(shader, stage, teams, partials));
  planFinalStage(stage, partials, teams.parts, planner);
}

/** Cuts a loop that is summed over: each half leaves a partial result, and a final stage joins them. */
export function planInHalves<Kernel extends Bound<ReduceKernel> | Bound<MatmulKernel>>(
  kernel: Kernel,
  axis: number,
  planner: Planner,
  plan: (half: Kernel, planner: Planner) => void,
): void {
  const whole = asReduction(kernel);
  const kept = whole.shape.length - whole.reducedAxes;
  const type = typeOf(whole);
  const partials = planner.temporary(type, [...whole.shape.slice(0, kept), 2]);
  const strides = whole.shape.map((_, each) => (each < kept ? partials.strides[each] : 0));
  for (const [part, half] of halve(kernel, axis).entries()) {
    const epilogue: Expression = [{ op: 'accumulator', type }];
    plan({ ...half, epilogue, outputs: [{ ...partials, strides, offset: part }] }, planner);
  }
  planFinalStage(whole, [partials], 2, planner);
}

/** A matrix product is also a sum over a formula, and that is the better kernel when one side is a vector. */
export function asReduction(kernel: Bound<ReduceKernel> | Bound<MatmulKernel>): Bound<ReduceKernel> {
  if (kernel.kind === 'reduce') return kernel;
  const { type, ...nest } = kernel;
  const prologue: Expression = [
    { op: 'input', type, index: 0 },
    { op: 'input', type, index: 1 },
    { op: 'mul', type, args: [0, 1] },
  ];
  return { ...nest, kind: 'reduce', reduction: 'sum', reducedAxes: 1, prologue };
}

/** Reduces partial results that lie as `[...kept loops, parts]`, and applies the kernel's epilogue. */
export function planFinalStage(kernel: Stage, partials: BoundOperand[], parts: number, planner: Planner): void {
  const kept = kernel.shape.length - kernel.reducedAxes;
  const rest = withLoops(kernel, [...kernel.shape.slice(0, kept), parts], ({ strides }) => ({
    strides: [...strides.slice(0, kept), 0],
  }));
  const index = rest.inputs.length;
  const stage: Stage = {
    ...rest,
    reducedAxes: 1,
    inputs: [...rest.inputs, ...partials],
    prologue: [{ op: 'input', type: typeOf(kernel), index }],
    indexInput: partials.length > 1 ? index + 1 : undefined,
  };
  planReduce(simplify(stage), planner);
}

function isArg(reduction: Reduction): boolean {
  return reduction === 'argMax' || reduction === 'argMin';
}

function typeOf({ prologue }: ReduceKernel): ScalarType {
  return prologue[prologue.length - 1].type;
}

function teamsFor(stage: Stage): Teams {
  const { shape } = stage;
  const kept = shape.length - stage.reducedAxes;
  const results = sizeOf(shape.slice(0, kept));
  const steps = sizeOf(shape.slice(kept));

  // Neighbouring threads should read neighbouring elements of the largest input.
  const reach = (operand: BoundOperand) => {
    const { first, last } = spanOf(shape, operand);
    return last - first;
  };
  const largest = stage.inputs.toSorted((a, b) => reach(b) - reach(a)).at(0);
  const distance = (axis: number) => Math.abs(largest?.strides[axis] ?? 0) || Infinity;
  const lanesAdjacent = distance(shape.length - 1) <= distance(kept - 1);

  const wanted = lanesAdjacent
    ? Math.max(8, steps / 16)
    : Math.max(WORKGROUP_SIZE / Math.min(32, ceilPowerOfTwo(results)), 1);
  const lanes = Math.min(WORKGROUP_SIZE, ceilPowerOfTwo(Math.min(wanted, steps)));
  const inARow = ceilDiv(steps, lanes);
  const toFillDevice = Math.min(ceilDiv(ENOUGH_GROUPS, ceilDiv(results * lanes, WORKGROUP_SIZE)), ceilDiv(inARow, 16));
  const parts = inARow <= MOST_IN_A_ROW ? 1 : Math.max(ceilDiv(inARow, MOST_IN_A_ROW), toFillDevice);
  const span = ceilDiv(inARow, parts) * lanes;
  return { lanes, parts: ceilDiv(steps, span), span, lanesAdjacent };
}

const LOWEST: Record<WgslType, number> = { f32: -Infinity, i32: -(2 ** 31), u32: 0, bool: 0 };
const HIGHEST: Record<WgslType, number> = { f32: Infinity, i32: 2 ** 31 - 1, u32: 2 ** 32 - 1, bool: 1 };

/** Declares `State`, and gives the state that changes nothing and the WGSL that joins states `a` and `b`. */
function declareState(shader: Shader, reduction: Reduction, type: WgslType): { empty: string; joined: string } {
  if (reduction !== 'argMax' && reduction !== 'argMin') {
    const identity = { sum: 0, prod: 1, max: LOWEST[type], min: HIGHEST[type] }[reduction];
    const op = ({ sum: 'add', prod: 'mul', max: 'maximum', min: 'minimum' } as const)[reduction];
    shader.declare(`alias State = ${type};`);
    return { empty: literal(identity, type), joined: spell(op, type, 'a', 'b') };
  }
  const [worst, beats] = reduction === 'argMax' ? [LOWEST[type], '>'] : [HIGHEST[type], '<'];
  const nanRule =
    'if (!are_ordered(a.value, b.value)) { wins = is_nan(a.value) && (!is_nan(b.value) || a.index < b.index); }';
  shader.declare(/* wgsl */ `struct State { value: ${type}, index: i32 }
  fn better(a: State, b: State) -> State {
    var wins = (a.value ${beats} b.value) || (a.value == b.value && a.index < b.index);
    ${type === 'f32' ? nanRule : ''}
    return State(select(b.value, a.value, wins), select(b.index, a.index, wins));
  }`);
  return { empty: `State(${literal(worst, type)}, 0x7fffffff)`, joined: 'better(a, b)' };
}

/** Writes each result through the epilogue, or if there are `partials`, each team's state to them. */
function reduceShader(shader: Shader, stage: Stage, teams: Teams, partials?: BoundOperand[]): Recipe {
  const { shape, reduction, indexInput } = stage;
  const kept = shape.length - stage.reducedAxes;
  const results = sizeOf(shape.slice(0, kept));
  const lanes = shader.param('lanes', teams.lanes);
  const parts = shader.param('parts', teams.parts);
  const span = shader.param('span', teams.span);
  const { empty, joined } = declareState(shader, reduction, wgslTypeOf(typeOf(stage)));
  declareFold(shader, 'fold', 'State', lanes, joined);

  const outer = shader.unravel('i', 'result', shape.slice(0, kept));
  const inner = shader.unravel('j', 'step', shape.slice(kept));
  const index = [...outer.index, ...inner.index];
  const value = new Formula(shader, 'prologue', stage.prologue, stage).at(index);
  const place = indexInput ? new Reader(shader, 'places', stage.inputs[indexInput], shape).at(index) : 'i32(step)';
  const fields = isArg(reduction) ? ['total.value', 'total.index'] : ['total'];

  const store = partials
    ? partials.map((partial, i) =>
        new Writer(shader, `partial${i}`, partial, [...shape.slice(0, kept), teams.parts]).at(
          [...outer.index, 'part'],
          fields[i],
        ),
      )
    : [
        new Writer(shader, 'output', stage.outputs[0], shape).at(
          outer.index,
          new Formula(shader, 'epilogue', stage.epilogue, stage).at(outer.index, fields.at(-1)),
        ),
      ];

  return shader.forEachGroup(
    `reduce ${reduction}`,
    ceilDiv(results * teams.lanes, WORKGROUP_SIZE) * teams.parts,
    WORKGROUP_SIZE,
    /* wgsl */ `let teams = ${WORKGROUP_SIZE}u / ${lanes};
    let spacing = ${shader.param('spacing', teams.lanesAdjacent ? 1 : WORKGROUP_SIZE / teams.lanes)};
    let lane = thread / spacing % ${lanes};
    let result = group / ${parts} * teams + thread / (spacing * ${lanes}) + thread % spacing;
    let part = group % ${parts};
    let is_real = result < ${shader.param('results', results)};
    ${outer.code}

    var state = ${empty};
    let end = select(0u, min((part + 1u) * ${span}, ${shader.param('steps', sizeOf(shape.slice(kept)))}), is_real);
    for (var step = part * ${span} + lane; step < end; step += ${lanes}) {
      ${inner.code}
      state = fold_pair(state, ${isArg(reduction) ? `State(${value}, ${place})` : value});
    }
    let total = fold(state, thread, lane, spacing);
    if (is_real && lane == 0u) {
      ${store.join('\n')}
    }`,
  );
}
