import { type Expression, type ReduceKernel, type Reduction, type ScalarType, sizeOf } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { spell } from '../wgsl/expression.js';
import { declareFold } from '../wgsl/fold.js';
import { Formula } from '../wgsl/formula.js';
import { Writer } from '../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../wgsl/shader.js';
import { ceilDiv, literal, type WgslType, wgslTypeOf } from '../wgsl/syntax.js';

/** A reduction, or one piece or stage of one. */
export type Stage = Bound<ReduceKernel> & {
  /** For an arg-reduction, the index that belongs to each step's value. */
  readonly place?: Expression;
  /** The outputs take the state as it is, a value and perhaps an index, for a later stage to finish. */
  readonly writesState?: boolean;
};

/** How the work is shared out: each result has `parts` teams of `lanes` threads, and each team takes `span` steps. */
export interface Teams {
  readonly lanes: number;
  readonly parts: number;
  readonly span: number;
  /** Whether a team's threads are neighbours. If not, neighbours serve neighbouring results. */
  readonly lanesAdjacent: boolean;
}

export function typeOf({ prologue }: ReduceKernel): ScalarType {
  return prologue[prologue.length - 1].type;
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
  const nanRule = /* wgsl */ `if (!are_ordered(a.value, b.value)) {
    wins = is_nan(a.value) && (!is_nan(b.value) || a.index < b.index);
  }`;
  shader.declare(/* wgsl */ `struct State { value: ${type}, index: i32 }
  fn better(a: State, b: State) -> State {
    var wins = (a.value ${beats} b.value) || (a.value == b.value && a.index < b.index);
    ${type === 'f32' ? nanRule : ''}
    return State(select(b.value, a.value, wins), select(b.index, a.index, wins));
  }`);
  return { empty: `State(${literal(worst, type)}, 0x7fffffff)`, joined: 'better(a, b)' };
}

/** With more than one team for each result, the teams' states go to `partials`. */
export function reduceShader(shader: Shader, stage: Stage, teams: Teams, partials?: BoundOperand[]): Recipe {
  const { shape, reduction, place } = stage;
  const kept = shape.length - stage.reducedAxes;
  const results = sizeOf(shape.slice(0, kept));
  const lanes = shader.param('lanes', teams.lanes);
  const parts = shader.param('parts', teams.parts);
  const span = shader.param('span', teams.span);
  const { empty, joined } = declareState(shader, reduction, wgslTypeOf(typeOf(stage)));
  declareFold(shader, 'fold', 'State', lanes, joined);

  const outer = shader.unravel('i', 'result', shape.slice(0, kept));
  const inner = shader.unravel('j', 'step', shape.slice(kept));
  const atStep = (name: string, expression: Expression) =>
    new Formula(shader, name, expression, stage).at([...outer.index, ...inner.index]);
  const value = atStep('prologue', stage.prologue);

  const state = place ? ['total.value', 'total.index'] : ['total'];
  const written =
    partials || stage.writesState
      ? state
      : [new Formula(shader, 'epilogue', stage.epilogue, stage).at(outer.index, state.at(-1))];
  const stores = (partials ?? stage.outputs).map((output, i) =>
    new Writer(shader, `output${i}`, output, [...shape.slice(0, kept), teams.parts]).at(
      [...outer.index, 'part'],
      written[i],
    ),
  );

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
      state = fold_pair(state, ${place ? `State(${value}, ${atStep('place', place)})` : value});
    }
    let total = fold(state, thread, lane, spacing);
    if (is_real && lane == 0u) {
      ${stores.join('\n')}
    }`,
  );
}
