import { attentionSizes, range } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import type { Variant } from '../../tuning/choice.js';
import type { Shader } from '../../wgsl/shader.js';
import { lines } from '../../wgsl/syntax.js';
import { declareFinish, NO_MAX } from './finish.js';
import { declareRules } from './rules.js';
import { type Block, declareQuads, forEachBlock, type Work } from './work.js';

// Attention for a few rows, as in decoding. Little is reused, so keys and values go straight to registers, in wide,
// neighbouring loads. A team of LANES threads shares out the columns of a key, and runs a softmax of its own over the keys
// that it gets. The teams are joined at the end.
const LANES = 16;
/**
 * Spreads the threads that add up the lanes' products over the banks of workgroup memory. The spare float is 1 if the row sees
 * the key, and 0 otherwise.
 */
const PITCH = LANES + 1;

/** More rows than this would not fit a thread's registers. */
export const MOST_DECODE_ROWS = 4;

export interface DecodeBlock extends Block {
  readonly teams: number;
  /** The keys that a team loads before it waits for any. */
  readonly inFlight: number;
}

export interface DecodeLayout extends Variant {
  on(rows: number): DecodeBlock;
}

function decodeLayout(teams: number, inFlight: number): DecodeLayout {
  const name = `decode ${teams} teams ${inFlight} deep`;
  return { name, on: (rows) => ({ name, teams, inFlight, rows, keys: teams * inFlight, threads: teams * LANES }) };
}

/** From the most loads in flight to the fewest. */
export const DECODE_LAYOUTS = [decodeLayout(16, 8), decodeLayout(8, 8), decodeLayout(8, 4), decodeLayout(8, 2)];

export function decodeMemory({ rows, keys, threads, teams }: DecodeBlock): number {
  return rows * keys * (PITCH + 1) * 4 + threads * 16 + teams * rows * 8;
}

export function decodeAttention(shader: Shader, work: Work, block: DecodeBlock): Recipe {
  const { rows, keys, teams, threads, inFlight } = block;
  const { dim, valueDim } = attentionSizes(work.kernel);
  shader.declare(/* wgsl */ `var<workgroup> products: array<f32, ${keys * rows * PITCH}>;
    var<workgroup> scores: array<f32, ${keys * rows}>;
    var<workgroup> tallies: array<vec2f, ${teams * rows}>;
    var<workgroup> exchange: array<vec4f, ${threads}>;`);
  for (const name of ['q', 'k', 'v'] as const) declareQuads(shader, work, name);
  const rules = declareRules(shader, work, 'singly');
  declareFinish(shader, work);

  const [keyQuads, valueQuads] = [dim, valueDim].map((columns) => ceilDiv(columns, 4 * LANES));
  const column = (quad: number) => `(lane + ${quad * LANES}u) * 4u`;
  /** Where in the block a team's key number `i` is, and its score for row `r`. */
  const place = (i: number) => `(team + ${i * teams}u)`;
  const item = (i: number, r: number) => `(${place(i)} + ${r * keys}u)`;
  const eachRow = (line: (r: number) => string) => lines(rows, line);
  const eachKey = (line: (i: number) => string) => lines(inFlight, line);
  const eachSum = (line: (sum: string, r: number, quad: number) => string) =>
    eachRow((r) => lines(valueQuads, (quad) => line(`sum${r}_${quad}`, r, quad)));

  // Beyond the end the last key is loaded again, and gets no weight.
  const fetch = (name: 'k' | 'v', quads: number) =>
    eachKey((i) =>
      lines(
        quads,
        (quad) => `let ${name}${i}_${quad} = fetch_${name}(head, min(start + ${place(i)}, end - 1u), ${column(quad)});`,
      ),
    );
  const multiply = (i: number) => `{
    ${lines(keyQuads, (quad) => `let key${quad} = quad_k(k${i}_${quad}, ${column(quad)});`)}
    ${eachRow(
      (r) =>
        `products[${item(i, r)} * ${PITCH}u + lane] = ${range(keyQuads)
          .map((quad) => `dot(query${r}_${quad}, key${quad})`)
          .join(' + ')};`,
    )}
  }`;
  const score = (pass: number) => /* wgsl */ `{
    let item = thread + ${pass * threads}u;
    if (item < ${keys * rows}u) {
      let product = ${range(LANES)
        .map((lane) => `products[item * ${PITCH}u + ${lane}u]`)
        .join(' + ')};
      let key = start + item % ${keys}u;
      scores[item] = ${rules.score('product', `scored${pass}`, 'key')};
      products[item * ${PITCH}u + ${LANES}u] = f32(${rules.sees(`scored${pass}`, 'key')});
    }
  }`;
  const weigh = (r: number) => /* wgsl */ `${eachKey((i) => `let score${r}_${i} = scores[${item(i, r)}];`)}
    let higher${r} = ${range(inFlight).reduce((most, i) => `max(${most}, score${r}_${i})`, `row_max${r}`)};
    let decay${r} = exp_weight(row_max${r} - higher${r});
    row_max${r} = higher${r};
    row_sum${r} *= decay${r};`;
  // A weight of zero would not cancel a hidden NaN.
  const add = (i: number) => `{
    ${eachRow(
      (r) => `let weight${r} = weight_of(score${r}_${i}, row_max${r});
      row_sum${r} += weight${r};
      let is_seen${r} = products[${item(i, r)} * ${PITCH}u + ${LANES}u] != 0.0;
      let kept${r} = vec4(${rules.kept(`weight${r}`, `row${r}`, `start + ${place(i)}`)});`,
    )}
    ${lines(valueQuads, (quad) => `let value${quad} = quad_v(v${i}_${quad}, ${column(quad)});`)}
    ${eachSum((sum, r, quad) => `${sum} = select(${sum}, fma(kept${r}, value${quad}, ${sum}), is_seen${r});`)}
  }`;
  const joinTeams = (r: number) => /* wgsl */ `{
    var row_max = row_max${r};
    for (var other = 0u; other < ${teams}u; other++) { row_max = max(row_max, tallies[other + ${r * teams}u].x); }
    var row_sum = 0.0f;
    for (var other = 0u; other < ${teams}u; other++) {
      let tally = tallies[other + ${r * teams}u];
      row_sum += tally.y * exp_weight(tally.x - row_max);
    }
    ${lines(
      valueQuads,
      (quad) => `exchange[thread] = sum${r}_${quad} * exp_weight(row_max${r} - row_max);
      workgroupBarrier();
      if (team == 0u) {
        var sums = vec4f();
        for (var other = 0u; other < ${teams}u; other++) { sums += exchange[other * ${LANES}u + lane]; }
        finish(head, part, first_row + ${r}u, ${column(quad)}, sums, row_max, row_sum);
      }
      workgroupBarrier();`,
    )}
  }`;

  const passes = ceilDiv(keys * rows, threads);
  return forEachBlock(
    shader,
    work,
    block,
    /* wgsl */ `let lane = thread % ${LANES}u;
    let team = thread / ${LANES}u;
    ${eachRow(
      (r) => `let row${r} = row_of(head, first_row + ${r}u, key_count);
      ${lines(keyQuads, (quad) => `let query${r}_${quad} = quad_q(fetch_q(head, min(first_row + ${r}u, params.last_row), ${column(quad)}), ${column(quad)});`)}
      var row_max${r} = ${NO_MAX};
      var row_sum${r} = 0.0f;`,
    )}
    ${eachSum((sum) => `var ${sum} = vec4f();`)}
    ${lines(passes, (pass) => `let scored${pass} = row_of(head, first_row + (thread + ${pass * threads}u) / ${keys}u, key_count);`)}

    for (var start = begin; start < end; start += ${keys}u) {
      ${fetch('k', keyQuads)}
      ${fetch('v', valueQuads)}
      ${eachKey(multiply)}
      workgroupBarrier();
      ${lines(passes, score)}
      workgroupBarrier();
      ${eachRow(weigh)}
      ${eachSum((sum, r) => `${sum} *= decay${r};`)}
      ${eachKey(add)}
    }

    if (lane == 0u) {
      ${eachRow((r) => `tallies[team + ${r * teams}u] = vec2(row_max${r}, row_sum${r});`)}
    }
    workgroupBarrier();
    ${eachRow(joinTeams)}`,
  );
}
