import { type AttentionKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound, Recipe } from '../dispatch/recipe.js';
import type { Variant } from '../tuning/choice.js';
import { type Index, Reader, Writer } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv, lines, vec4Of } from '../wgsl/syntax.js';

// A workgroup takes a block of queries through the keys, a block at a time, with an online softmax: each query keeps its
// largest score, and its sums are rescaled whenever that grows. Scores exist only in registers and workgroup memory.
//
// Threads form a grid. Thread (x, y) serves the queries y, y + DOWN, …; for them it scores the keys x, x + ACROSS, …, and
// sums the value columns in the quads x, x + ACROSS, ….
const ACROSS = 8;
const DOWN = 16;
const THREADS = ACROSS * DOWN;
const KEYS_PER_BLOCK = ACROSS * 4;

export interface Blocking extends Variant {
  /** The queries that each thread serves. */
  readonly threadRows: number;
  /** How many of a head's columns pass through workgroup memory at a time. */
  readonly chunk: number;
}

export function queriesPerBlock({ threadRows }: Blocking): number {
  return threadRows * DOWN;
}

/** Quads in a row of workgroup memory. It is odd, so that threads which read different rows use different banks. */
function pitchOf(columns: number): number {
  return columns / 4 + 1;
}

export function blockMemory(blocking: Blocking): number {
  const queries = queriesPerBlock(blocking);
  const quads = (queries + KEYS_PER_BLOCK) * pitchOf(blocking.chunk) + queries * pitchOf(KEYS_PER_BLOCK);
  return quads * 16 + queries * ACROSS * 4;
}

type Loop = 'queries' | 'keys' | 'dim' | 'valueDim';

/** Names the steps of attention's loops, within the current head. */
function loopsOf(shader: Shader, { shape }: AttentionKernel) {
  const order: Loop[] = ['queries', 'keys', 'dim', 'valueDim'];
  const head = shader.unravel('h', 'head', shape.slice(0, -4));
  return {
    /** Needs `head`. */
    code: head.code,
    axis: (loop: Loop) => shape.length - 4 + order.indexOf(loop),
    index: (counters: Partial<Record<Loop, string>>): Index => [...head.index, ...order.map((loop) => counters[loop])],
  };
}

/** Declares `stage_<name>`, which copies a chunk of some rows to workgroup memory, with zeros beyond `row_count`. */
function declareStage(shader: Shader, kernel: Bound<AttentionKernel>, blocking: Blocking, name: 'q' | 'k' | 'v'): void {
  const [input, rowLoop, columnLoop, block, rows] = (
    {
      q: [0, 'queries', 'dim', 'query_block', queriesPerBlock(blocking)],
      k: [1, 'keys', 'dim', 'key_block', KEYS_PER_BLOCK],
      v: [2, 'keys', 'valueDim', 'key_block', KEYS_PER_BLOCK],
    } as const
  )[name];
  const loops = loopsOf(shader, kernel);
  const columns = kernel.shape[loops.axis(columnLoop)];
  const reader = new Reader(shader, name, kernel.inputs[input], kernel.shape, loops.axis(columnLoop));
  const quads = blocking.chunk / 4;
  const quad = reader.quad(loops.index({ [rowLoop]: 'row', [columnLoop]: 'column' }), `${columns - 1}u`);
  shader.declare(/* wgsl */ `fn stage_${name}(head: u32, thread: u32, first_row: u32, row_count: u32, chunk: u32) {
    ${loops.code}
    let column = chunk * ${blocking.chunk}u + thread % ${quads}u * 4u;
    let is_real = vec4(column) + vec4u(0, 1, 2, 3) < vec4(${columns}u);
    ${lines(
      (rows * quads) / THREADS,
      (pass) => `{
        let place = thread / ${quads}u + ${(pass * THREADS) / quads}u;
        let row = min(first_row + place, row_count - 1u);
        ${block}[place * ${pitchOf(blocking.chunk)}u + thread % ${quads}u] =
          select(vec4f(), ${quad}, is_real & vec4(first_row + place < row_count));
      }`,
    )}
  }`);
}

/** Declares `key_range`, the keys that a query may see by its position, and `adjust`, which finishes a score. */
function declareRules(shader: Shader, kernel: Bound<AttentionKernel>): void {
  const { causal, hasMask, hasSoftcap, shape } = kernel;
  const loops = loopsOf(shader, kernel);
  const reach = shader.param('window', kernel.window || 2 ** 31 - 1);
  const end = `i32(query) + 1 ${causal === 'bottomRight' ? '+ i32(key_count) - i32(params.queries)' : ''}`;
  shader.declare(/* wgsl */ `fn key_range(query: u32, key_count: u32) -> vec2u {
    ${
      causal === 'none'
        ? 'return vec2(0u, key_count);'
        : `let end = u32(max(0, ${end}));
          return vec2(end - min(end, ${reach}), min(end, key_count));`
    }
  }`);

  const mask = hasMask ? new Reader(shader, 'mask', kernel.inputs[3], shape) : undefined;
  const element = mask?.at(loops.index({ queries: 'min(query, params.queries - 1u)', keys: 'key' }));
  const softcap = shader.scalar('softcap', 1, 'f32');
  shader.declare(/* wgsl */ `fn adjust(product: f32, head: u32, query: u32, key: u32, range: vec2u) -> f32 {
    if (key < range.x || key >= range.y) { return minus_infinity(); }
    ${loops.code}
    var score = product * ${shader.scalar('scale', 0, 'f32')};
    ${hasSoftcap ? `score = tanh_f32(score / ${softcap}) * ${softcap};` : ''}
    ${mask?.type === 'bool' ? `if (!${element}) { return minus_infinity(); }` : ''}
    ${mask?.type === 'f32' ? `score += ${element};` : ''}
    return score;
  }

  // Hidden keys are told by their bits, as no driver promises arithmetic on infinity.
  fn weight_of(score: f32, peak: f32) -> f32 {
    return select(exp_weight(score - peak), 0.0, bitcast<u32>(score) == 0xff800000u);
  }`);
}

/** Declares `finish`, which divides four of a query's sums by its total and writes them. */
function declareFinish(shader: Shader, kernel: Bound<AttentionKernel>): void {
  const loops = loopsOf(shader, kernel);
  const valueDim = kernel.shape[loops.axis('valueDim')];
  const output = new Writer(shader, 'output', kernel.outputs[0], kernel.shape, loops.axis('valueDim'));
  const at = (column: string) => loops.index({ queries: 'query', valueDim: column });
  const byLane = `for (var i = 0u; i < min(4u, ${valueDim}u - column); i++) { ${output.at(at('column + i'), 'values[i]')} }`;
  shader.declare(/* wgsl */ `fn finish(head: u32, query: u32, column: u32, sums: vec4f, total: f32) {
    if (query >= params.queries || column >= ${valueDim}u) { return; }
    ${loops.code}
    let values = select(sums * div_f32(1.0, total), vec4f(), magnitude_bits(total) == 0u);
    ${output.isAligned ? output.at(at('column'), 'values') : byLane}
  }`);
}

export function flashAttention(shader: Shader, kernel: Bound<AttentionKernel>, blocking: Blocking): Recipe {
  const { shape } = kernel;
  const [queries, keys, dim, valueDim] = shape.slice(-4);
  const heads = sizeOf(shape.slice(0, -4));
  const blockQueries = queriesPerBlock(blocking);
  const blocks = ceilDiv(queries, blockQueries);
  for (const [name, value] of Object.entries({ queries, keys, heads, blocks })) shader.param(name, value);
  const pitch = pitchOf(blocking.chunk);
  const weightPitch = pitchOf(KEYS_PER_BLOCK);
  shader.declare(/* wgsl */ `var<workgroup> query_block: array<vec4f, ${blockQueries * pitch}>;
    var<workgroup> key_block: array<vec4f, ${KEYS_PER_BLOCK * pitch}>;
    var<workgroup> weights: array<vec4f, ${blockQueries * weightPitch}>;
    var<workgroup> exchange: array<f32, ${blockQueries * ACROSS}>;`);
  for (const name of ['q', 'k', 'v'] as const) declareStage(shader, kernel, blocking, name);
  declareRules(shader, kernel);
  declareFinish(shader, kernel);

  const loops = loopsOf(shader, kernel);
  const lengths = kernel.hasKeyLengths && new Reader(shader, 'lengths', kernel.inputs[kernel.inputs.length - 1], shape);
  const keyCount = lengths ? `min(u32(max(0, ${lengths.at(loops.index({}))})), params.keys)` : 'params.keys';
  const dimChunks = ceilDiv(dim, blocking.chunk);
  const valueQuads = ceilDiv(valueDim, 4 * ACROSS);
  const quadsPerChunk = blocking.chunk / 4 / ACROSS;
  const eachRow = (line: (r: number, row: string) => string) =>
    lines(blocking.threadRows, (r) => line(r, `(y + ${r * DOWN}u)`));
  const eachSum = (line: (sum: string, r: number, quad: number) => string) =>
    eachRow((r) => lines(valueQuads, (quad) => line(`sum${r}_${quad}`, r, quad)));
  const shared = (row: string) => lines(ACROSS, (i) => `exchange[${row} * ${ACROSS}u + ${i}u]`).split('\n');

  const scoreChunk = /* wgsl */ `for (var d = 0u; d < ${Math.min(blocking.chunk / 4, ceilDiv(dim, 4))}u; d++) {
    ${lines(4, (j) => `let key${j} = key_block[(x + ${j * ACROSS}u) * ${pitch}u + d];`)}
    ${lines(4, (lane) => `let across${lane} = ${vec4Of((j) => `key${j}[${lane}]`)};`)}
    ${eachRow(
      (r, row) => `let query${r} = query_block[${row} * ${pitch}u + d];
      ${lines(4, (lane) => `score${r} = fma(vec4(query${r}[${lane}]), across${lane}, score${r});`)}`,
    )}
  }`;
  const sumChunk = (chunk: number) => /* wgsl */ `
    ${chunk > 0 ? `workgroupBarrier();\nstage_v(head, thread, start, key_count, ${chunk}u);` : ''}
    workgroupBarrier();
    for (var t = 0u; t < ${ACROSS}u; t++) {
      ${eachRow((r, row) => `let weight${r} = weights[${row} * ${weightPitch}u + t];`)}
      ${lines(Math.min(quadsPerChunk, valueQuads - chunk * quadsPerChunk), (within) =>
        lines(4, (j) => {
          const sum = (r: number) => `sum${r}_${chunk * quadsPerChunk + within}`;
          return `{
            let value = key_block[(t + ${j * ACROSS}u) * ${pitch}u + x + ${within * ACROSS}u];
            ${eachRow((r) => `${sum(r)} = fma(vec4(weight${r}[${j}]), value, ${sum(r)});`)}
          }`;
        }),
      )}
    }`;

  return shader.forEachGroup(
    blocking.name,
    heads * blocks,
    THREADS,
    /* wgsl */ `let head = group % params.heads;
    // The last queries see the most keys, so they start first.
    let first = (params.blocks - 1u - group / params.heads) * ${blockQueries}u;
    let x = thread % ${ACROSS}u;
    let y = thread / ${ACROSS}u;
    ${loops.code}
    let key_count = ${keyCount};
    ${eachRow(
      (r, row) => `let range${r} = key_range(first + ${row}, key_count);
      var peak${r} = -0x1.fffffep+127f;
      var total${r} = 0.0f;`,
    )}
    ${eachSum((sum) => `var ${sum} = vec4f();`)}
    ${dimChunks === 1 ? 'stage_q(head, thread, first, params.queries, 0u);' : ''}

    let end = key_range(min(first + ${blockQueries}u, params.queries) - 1u, key_count).y;
    for (var start = key_range(first, key_count).x; start < end; start += ${KEYS_PER_BLOCK}u) {
      ${eachRow((r) => `var score${r} = vec4f();`)}
      for (var chunk = 0u; chunk < ${dimChunks}u; chunk++) {
        workgroupBarrier();
        ${dimChunks > 1 ? 'stage_q(head, thread, first, params.queries, chunk);' : ''}
        stage_k(head, thread, start, key_count, chunk);
        workgroupBarrier();
        ${scoreChunk}
      }
      ${eachRow(
        (
          r,
          row,
        ) => `score${r} = ${vec4Of((j) => `adjust(score${r}[${j}], head, first + ${row}, start + x + ${j * ACROSS}u, range${r})`)};
        exchange[${row} * ${ACROSS}u + x] = max(max(score${r}.x, score${r}.y), max(score${r}.z, score${r}.w));`,
      )}
      workgroupBarrier();
      stage_v(head, thread, start, key_count, 0u);
      ${eachRow(
        (r, row) => `let higher${r} = ${shared(row).reduce((peak, next) => `max(${peak}, ${next})`, `peak${r}`)};
        let decay${r} = exp_weight(peak${r} - higher${r});
        let fresh${r} = ${vec4Of((j) => `weight_of(score${r}[${j}], higher${r})`)};
        weights[${row} * ${weightPitch}u + x] = fresh${r};
        total${r} = fma(total${r}, decay${r}, dot(fresh${r}, vec4(1.0)));
        peak${r} = higher${r};`,
      )}
      ${eachSum((sum, r) => `${sum} *= decay${r};`)}
      ${lines(ceilDiv(valueDim, blocking.chunk), sumChunk)}
    }

    ${eachRow((r, row) => `exchange[${row} * ${ACROSS}u + x] = total${r};`)}
    workgroupBarrier();
    ${eachRow((r, row) => `total${r} = ${shared(row).join(' + ')};`)}
    ${eachSum((sum, r, quad) => `finish(head, first + y + ${r * DOWN}u, (x + ${quad * ACROSS}u) * 4u, ${sum}, total${r});`)}`,
  );
}
