import type { Expression, ReduceKernel, Reduction, ScalarType } from '@tensorloom/core/backend';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import { spell } from '../wgsl/expression.js';
import { Formula } from '../wgsl/formula.js';
import { Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { literal, type WgslType, wgslTypeOf } from '../wgsl/syntax.js';
import { foldByTeams, type Teams } from './teams.js';

/** A reduction, or one piece or stage of one. */
export type Stage = Bound<ReduceKernel> & {
  /** For an arg-reduction, the index that belongs to each step's value. */
  readonly place?: Expression;
  /** The outputs take the state as it is, a value and perhaps an index, for a later stage to finish. */
  readonly writesState?: boolean;
};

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
  const { empty, joined } = declareState(shader, reduction, wgslTypeOf(typeOf(stage)));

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

  return foldByTeams(shader, `reduce ${reduction}`, teams, {
    type: 'State',
    empty,
    joined,
    before: outer.code,
    step: `${inner.code}\nlet value = ${place ? `State(${value}, ${atStep('place', place)})` : value};`,
    after: stores.join('\n'),
  });
}
