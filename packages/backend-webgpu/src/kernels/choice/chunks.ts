import type { BoundOperand } from '@tensorloom/core/backend';
import type { Recipe } from '../../dispatch/recipe.js';
import { declareRunningSum } from '../../wgsl/running-sum.js';
import { lines } from '../../wgsl/syntax.js';
import type { Joining } from '../joiner.js';
import { HAS_NUCLEUS, MAX_KEY, NO_BID, type Tokens } from './tokens.js';

// A choice among many tokens, a chunk to a workgroup. The nucleus needs no sort: a histogram of the weights by depth shows the
// `edge`, the bin in which it ends. Earlier bins are in it and later ones are not, so only a winner from the edge is in question.

/** A row has no more chunks than a workgroup has threads. In each buffer, the rows follow one another. */
export interface Chunks {
  readonly span: number;
  readonly count: number;
  /** For a draw: the key of each chunk's largest logit. */
  readonly tops?: BoundOperand;
  /** For a nucleus: the low words of the bins' weights, and then the high ones. */
  readonly bins?: BoundOperand;
  /**
   * Two vec4u for each chunk. First its best bid up to the edge, and its best before the edge. Then whether it has a token in
   * the edge, the edge, the weight that the nucleus has room for there, and the top.
   */
  readonly bids: BoundOperand;
}

const binsOf = (threads: number) => 4 * threads;
export const binWordsOf = (threads: number) => 2 * binsOf(threads);

/** Each of the 16 doublings of the depth from 2⁻¹¹ to 32 gets as many bins, so that flat logits spread over many as peaked ones do. */
function binFunction({ shader }: Tokens): string {
  const bins = binsOf(shader.workgroupSize);
  const perDoubling = bins / 16;
  return /* wgsl */ `fn bin_of(depth: f32) -> u32 {
    return u32(clamp(i32(magnitude_bits(depth) >> ${23 - Math.log2(perDoubling)}u) - (127 - 11) * ${perDoubling}, 0, ${bins - 1}));
  }`;
}

const TWO_BIDS: Joining = {
  type: 'vec4u',
  empty: `vec4(${NO_BID}, ${NO_BID})`,
  joined: 'vec4(better(a.xy, b.xy), better(a.zw, b.zw))',
};

function bind(
  { shader, rows }: Tokens,
  chunks: Chunks,
  name: 'tops' | 'bins' | 'bids',
  element: string,
  writes = false,
) {
  const words = { tops: chunks.count, bins: binWordsOf(shader.workgroupSize), bids: chunks.count * 8 }[name];
  shader.bind(name, chunks[name] as BoundOperand, [rows * words], writes ? 'read_write' : 'read', element);
}

function eachInChunk(tokens: Tokens, { span }: Chunks, chunk: string, statement: string): string {
  const length = tokens.shader.param('span', span);
  return tokens.each(`${chunk} * ${length}`, `min((${chunk} + 1u) * ${length}, ${tokens.count})`, statement);
}

/** Where a chunk of the row comes among those of all rows. */
function placeOf({ shader }: Tokens, { count }: Chunks, chunk: string): string {
  return `(row * ${shader.param('chunks', count)} + ${chunk})`;
}

/** The thread's four bins, as a vec4u of their low or their high words. */
function quadOfThread({ shader: { workgroupSize } }: Tokens, words: 'low' | 'high'): string {
  return `bins[row * ${2 * workgroupSize}u + thread + ${words === 'high' ? workgroupSize : 0}u]`;
}

/** The thread's own chunk, or the last. Joining that one twice changes no maximum. */
function chunkOfThread({ shader }: Tokens, { count }: Chunks): string {
  return `min(thread, ${shader.param('last_chunk', count - 1)})`;
}

function defineTop(tokens: Tokens, chunks: Chunks): string {
  bind(tokens, chunks, 'tops', 'u32');
  const own = `tops[${placeOf(tokens, chunks, chunkOfThread(tokens, chunks))}]`;
  return `${tokens.join('top_key', MAX_KEY, own)}\nlet top = value_of(top_key);`;
}

/** It also empties the bins. */
export function findTops(tokens: Tokens, chunks: Chunks): Recipe {
  bind(tokens, chunks, 'tops', 'u32', true);
  if (chunks.bins) bind(tokens, chunks, 'bins', 'vec4u', true);
  const empty = `if (part == 0u) { ${quadOfThread(tokens, 'low')} = vec4u(); ${quadOfThread(tokens, 'high')} = vec4u(); }`;
  return tokens.finish(
    'choice tops',
    chunks.count,
    /* wgsl */ `${chunks.bins ? empty : ''}
    var own = 0u;
    ${eachInChunk(tokens, chunks, 'part', 'own = max(own, key_of(logit));')}
    ${tokens.join('top_key', MAX_KEY, 'own')}
    if (thread == 0u) { tops[group] = top_key; }`,
  );
}

/** Weights are added as 64-bit integers, in units of 2⁻³¹, so that the order of the additions does not show. */
export function weighBins(tokens: Tokens, chunks: Chunks): Recipe {
  const threads = tokens.shader.workgroupSize;
  const [binCount, binWords] = [binsOf(threads), binWordsOf(threads)];
  bind(tokens, chunks, 'bins', 'atomic<u32>', true);
  tokens.shader.declare(`${binFunction(tokens)}\nvar<workgroup> own_bins: array<atomic<u32>, ${binWords}>;`);
  const add = (
    bins: string,
    at: string,
    high: string,
  ) => `if (low > 0u) { ${high} += u32(atomicAdd(&${bins}[${at}], low) > ~low); }
    if (${high} > 0u) { atomicAdd(&${bins}[${at} + ${binCount}u], ${high}); }`;
  const weigh = `let depth = ${tokens.depthOf()};
    let bin = bin_of(depth);
    let low = saturate_u32(round(exp_weight(-depth) * 0x1p31f));
    var carry = 0u;
    ${add('own_bins', 'bin', 'carry')}`;
  return tokens.finish(
    'choice weights',
    chunks.count,
    /* wgsl */ `if (scale == 0.0 || top_p >= 1.0) { return; }
    ${defineTop(tokens, chunks)}
    ${eachInChunk(tokens, chunks, 'part', weigh)}
    workgroupBarrier();
    for (var bin = thread; bin < ${binCount}u; bin += ${threads}u) {
      let low = atomicLoad(&own_bins[bin]);
      var high = atomicLoad(&own_bins[bin + ${binCount}u]);
      ${add('bins', `row * ${binWords}u + bin`, 'high')}
    }`,
  );
}

/** Defines `edge` and `room`. Each workgroup finds them for itself, which is quicker than another dispatch. */
function defineEdge(tokens: Tokens, chunks: Chunks): string {
  const { shader } = tokens;
  bind(tokens, chunks, 'bins', 'vec4u');
  declareRunningSum(shader, 'f32', `${shader.workgroupSize}u`);
  shader.declare(`${binFunction(tokens)}
    var<workgroup> shared_edge: atomic<u32>;
    var<workgroup> has_edge: atomic<u32>;
    var<workgroup> befores: array<vec4f, ${shader.workgroupSize}>;`);
  return /* wgsl */ `let weights = vec4f(${quadOfThread(tokens, 'low')}) * 0x1p-31f + vec4f(${quadOfThread(tokens, 'high')}) * 2.0;
    let own_before = vec4(0.0, weights.x, weights.x + weights.y, weights.x + weights.y + weights.z);
    let running = running_sum(own_before.w + weights.w, thread, thread, 1u);
    let before = running[0] + own_before;
    befores[thread] = before;
    let limit = running[1] * top_p;
    var last_in = 0u;
    ${lines(4, (i) => `if (before[${i}] < limit && weights[${i}] > 0.0) { last_in = 4u * thread + ${i}u; }`)}
    if (last_in > 0u) { atomicMax(&shared_edge, last_in); }
    workgroupBarrier();
    let edge = atomicLoad(&shared_edge);
    let room = limit - befores[edge / 4u][edge % 4u];`;
}

export function findBids(tokens: Tokens, chunks: Chunks): Recipe {
  bind(tokens, chunks, 'bids', 'vec4u', true);
  const enter = `let bid = ${tokens.bid}; own = vec4(better(own.xy, bid), own.zw);`;
  // A row with no nucleus has all its tokens in the first bin.
  const enterIfIn = () => `let bin = select(0u, bin_of(${tokens.depthOf()}), ${HAS_NUCLEUS});
    if (bin <= edge) {
      ${enter}
      if (bin < edge) { own = vec4(own.xy, better(own.zw, bid)); } else { atomicStore(&has_edge, 1u); }
    }`;
  const summary = 'bids[2u * group + 1u] = vec4(atomicLoad(&has_edge), edge, bitcast<u32>(room), top_key);';
  return tokens.finish(
    'choice bids',
    chunks.count,
    /* wgsl */ `${chunks.tops ? defineTop(tokens, chunks) : ''}
    ${chunks.bins ? defineEdge(tokens, chunks) : ''}
    var own = ${TWO_BIDS.empty};
    ${eachInChunk(tokens, chunks, 'part', chunks.bins ? enterIfIn() : enter)}
    ${tokens.join('best', TWO_BIDS, 'own')}
    workgroupBarrier();
    if (thread == 0u) { bids[2u * group] = best; ${chunks.bins ? summary : ''} }`,
  );
}

export function settle(tokens: Tokens, chunks: Chunks): Recipe {
  bind(tokens, chunks, 'bids', 'vec4u');
  const chunk = chunkOfThread(tokens, chunks);
  const [first, own] = ['0u', chunk].map((each) => `2u * ${placeOf(tokens, chunks, each)}`);
  const narrow = () => {
    const words = tokens.shader.workgroupSize / 32;
    tokens.shader.declare(`${binFunction(tokens)}\nvar<workgroup> with_edge: array<atomic<u32>, ${words}>;`);
    const sweep = (statement: string) => `for (var word = 0u; word < ${words}u; word++) {
      for (var rest = atomicLoad(&with_edge[word]); rest != 0u; rest &= rest - 1u) {
        let chunk = word * 32u + firstTrailingBit(rest);
        ${eachInChunk(tokens, chunks, 'chunk', statement)}
      }
    }`;
    return /* wgsl */ `let summary = bids[${first} + 1u];
    let edge = summary.y;
    let room = bitcast<f32>(summary.z);
    let top = value_of(summary.w);
    if (thread == ${chunk} && bids[${own} + 1u].x != 0u) { atomicOr(&with_edge[thread / 32u], 1u << (thread % 32u)); }
    ${tokens.narrow(sweep, (logit) => `bin_of(${tokens.depthOf(logit)}) == edge`, 'best.zw')}`;
  };
  return tokens.finish(
    'choice',
    1,
    /* wgsl */ `${tokens.join('best', TWO_BIDS, `bids[${own}]`)}
    var winner = best.xy;
    ${chunks.bins ? narrow() : ''}
    ${tokens.store()}`,
  );
}
