import type { Bound, ChoiceKernel, Operand } from '@tensorloom/core/backend';
import type { KernelLimits } from '../../device/limits.js';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import { WORKGROUP_SIZE } from '../../wgsl/shader.js';
import { chooseJoin, type Joining } from '../joiner.js';
import type { Planner } from '../planner.js';
import { fitsWithoutLoops, piecesOf } from '../windows.js';
import { BIN_WORDS, type Chunks, findBids, findTops, settle, weighBins } from './chunks.js';
import { BEST_BID, MAX_KEY, mayHave, NO_BID, SWEEP, Tokens } from './tokens.js';

/** Up to here, one workgroup is done before a second dispatch could start. */
const MOST_FOR_ONE_GROUP = 4 * SWEEP;

const SUM: Joining = { type: 'f32', empty: '0.0f', joined: 'a + b' };

/** The kernel's operands, and one as large as its scratch may be, which has to be bound too. */
function operandsOf({ inputs, outputs }: ChoiceKernel): Operand[] {
  return [...inputs, ...outputs, { dtype: 'uint32', strides: [BIN_WORDS, BIN_WORDS - 1, 0], offset: 0 }];
}

export function supportsChoice(kernel: ChoiceKernel, limits: KernelLimits): boolean {
  const scratchFits = limits.maxStorageBufferBindingSize >= BIN_WORDS * 4;
  return scratchFits && fitsWithoutLoops(kernel, 1, limits);
}

export function planChoice(kernel: Bound<ChoiceKernel>, planner: Planner): void {
  for (const piece of piecesOf(kernel, 1, planner.limits, operandsOf)) planner.piece(() => planRows(piece, planner));
}

function planRows(kernel: Bound<ChoiceKernel>, planner: Planner): void {
  const [rows, , tokens] = kernel.shape;
  const join = chooseJoin(planner);
  if (tokens <= MOST_FOR_ONE_GROUP) {
    planner.dispatch((shader) => chooseAlone(new Tokens(shader, kernel, join)));
    return;
  }
  const span = ceilDiv(tokens, WORKGROUP_SIZE * SWEEP) * SWEEP;
  const count = ceilDiv(tokens, span);
  const words = (setting: 'scale' | 'topP', length: number) =>
    mayHave(kernel, setting) ? planner.temporary('uint32', [rows * length]) : undefined;
  const bids = planner.temporary('uint32', [rows * count * 8]);
  const chunks: Chunks = { span, count, bids, tops: words('scale', count), bins: words('topP', BIN_WORDS) };
  for (const pass of [chunks.tops && findTops, chunks.bins && weighBins, findBids, settle]) {
    if (pass) planner.dispatch((shader) => pass(new Tokens(shader, kernel, join), chunks));
  }
}

function chooseAlone(tokens: Tokens): Recipe {
  const sweep = (statement: string) => tokens.each('0u', tokens.count, statement);
  const findTop = () => `var own_top = 0u;
    ${sweep('own_top = max(own_top, key_of(logit));')}
    ${tokens.join('top_key', MAX_KEY, 'own_top')}
    let top = value_of(top_key);`;
  const narrow = () => `var own_total = 0.0f;
    ${sweep(`own_total += exp_weight(-${tokens.depthOf()});`)}
    ${tokens.join('total', SUM, 'own_total')}
    let room = total * top_p;
    ${tokens.narrow(sweep, () => 'true', NO_BID)}`;
  return tokens.finish(
    'choice',
    1,
    /* wgsl */ `${tokens.mayHave('scale') ? findTop() : ''}
    var own = ${NO_BID};
    ${sweep(`own = better(own, ${tokens.bid});`)}
    ${tokens.join('best', BEST_BID, 'own')}
    var winner = best;
    ${tokens.mayHave('topP') ? narrow() : ''}
    ${tokens.store()}`,
  );
}
