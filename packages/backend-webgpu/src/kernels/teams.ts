import type { Recipe } from '../dispatch/recipe.js';
import { declareFold } from '../wgsl/fold.js';
import { type Shader, WORKGROUP_SIZE } from '../wgsl/shader.js';
import { ceilDiv, ceilPowerOfTwo } from '../wgsl/syntax.js';

/** How `results` folds of `steps` each are shared out: each has `parts` teams of `lanes` threads, and each team `span` steps. */
export interface Teams {
  readonly results: number;
  readonly steps: number;
  readonly lanes: number;
  readonly parts: number;
  readonly span: number;
  /** Whether a team's threads are neighbours. If not, neighbours serve neighbouring results. */
  readonly lanesAdjacent: boolean;
}

/** A thread folds at most this many steps in a row. The rest is a tree, which keeps long sums accurate. */
const MOST_IN_A_ROW = 128;
/** Enough workgroups to fill a large GPU. */
const ENOUGH_GROUPS = 1024;
/** This many neighbouring threads that read neighbouring memory use it at full speed. */
const NEIGHBOURS = 8;

export function formTeams(results: number, steps: number, lanesAdjacent: boolean): Teams {
  const fillsDevice = (ENOUGH_GROUPS * WORKGROUP_SIZE) / results;
  const wanted = lanesAdjacent
    ? Math.max(NEIGHBOURS, Math.min(steps / 8, Math.max(steps / 32, fillsDevice)))
    : Math.min(WORKGROUP_SIZE / Math.min(NEIGHBOURS, ceilPowerOfTwo(results)), Math.max(NEIGHBOURS, fillsDevice));
  const lanes = Math.min(WORKGROUP_SIZE, ceilPowerOfTwo(Math.min(wanted, steps)));
  const inARow = ceilDiv(steps, lanes);
  const toFillDevice = Math.min(Math.ceil(fillsDevice / lanes), ceilDiv(inARow, 16));
  const parts = inARow <= MOST_IN_A_ROW ? 1 : Math.max(ceilDiv(inARow, MOST_IN_A_ROW), toFillDevice);
  const span = ceilDiv(inARow, parts) * lanes;
  return { results, steps, lanes, parts: ceilDiv(steps, span), span, lanesAdjacent };
}

/** The WGSL of a fold. All of it sees `result` and `part`. */
export interface Fold {
  /** The type that is folded, its value that changes nothing, and how `a` and `b` join. */
  readonly type: string;
  readonly empty: string;
  readonly joined: string;
  readonly before: string;
  /** Statements that define `value` for `step`. */
  readonly step: string;
  /** Statements that store `total`. One thread of each team runs them. */
  readonly after: string;
}

export function foldByTeams(shader: Shader, name: string, teams: Teams, fold: Fold): Recipe {
  const lanes = shader.param('lanes', teams.lanes);
  const parts = shader.param('parts', teams.parts);
  const span = shader.param('span', teams.span);
  declareFold(shader, 'fold', fold.type, lanes, fold.joined);
  return shader.forEachGroup(
    name,
    ceilDiv(teams.results * teams.lanes, WORKGROUP_SIZE) * teams.parts,
    WORKGROUP_SIZE,
    /* wgsl */ `let spacing = ${shader.param('spacing', teams.lanesAdjacent ? 1 : WORKGROUP_SIZE / teams.lanes)};
    let lane = thread / spacing % ${lanes};
    let result = group / ${parts} * (${WORKGROUP_SIZE}u / ${lanes}) + thread / (spacing * ${lanes}) + thread % spacing;
    let part = group % ${parts};
    let is_real = result < ${shader.param('results', teams.results)};
    ${fold.before}

    var state = ${fold.empty};
    let end = select(0u, min((part + 1u) * ${span}, ${shader.param('steps', teams.steps)}), is_real);
    for (var step = part * ${span} + lane; step < end; step += ${lanes}) {
      ${fold.step}
      state = fold_pair(state, value);
    }
    let total = fold(state, thread, lane, spacing);
    if (is_real && lane == 0u) {
      ${fold.after}
    }`,
  );
}
