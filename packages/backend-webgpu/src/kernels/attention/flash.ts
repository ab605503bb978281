import type { Recipe } from '../../dispatch/recipe.js';
import type { Shader } from '../../wgsl/shader.js';
import { ceilDiv, lines, vec4Of } from '../../wgsl/syntax.js';
import { declareFinish, NO_PEAK } from './finish.js';
import { declareRules } from './rules.js';
import { type Block, declareQuads, forEachBlock, sizesOf, type Work } from './work.js';

// Attention in float32 registers, for any dtypes and any device.
//
// Threads form a grid. Thread (x, y) serves the rows y, y + DOWN, …; for them it scores the keys x, x + ACROSS, …, and
// sums the value columns in the quads x, x + ACROSS, ….
const ACROSS = 8;
const DOWN = 16;
const THREADS = ACROSS * DOWN;
const KEYS_PER_BLOCK = ACROSS * 4;

export interface FlashBlock extends Block {
  /** The rows that each thread serves. */
  readonly threadRows: number;
  /** How many of a head's columns pass through workgroup memory at a time. */
  readonly chunk: number;
}

function flashBlock(threadRows: number, chunk: number): FlashBlock {
  const name = `attention ${threadRows} rows by ${chunk}`;
  return { name, threadRows, chunk, rows: threadRows * DOWN, keys: KEYS_PER_BLOCK, threads: THREADS };
}

/** The fastest first. More rows to a thread gain a few percent on long sequences, and lose a third on short ones. */
export const FLASH_BLOCKS = [flashBlock(2, 64), flashBlock(2, 32), flashBlock(1, 64), flashBlock(1, 32)];

/** Quads in a row of workgroup memory. It is odd, so that threads which read different rows use different banks. */
function pitchOf(columns: number): number {
  return columns / 4 + 1;
}

export function flashMemory({ rows, keys, chunk }: FlashBlock): number {
  const quads = (rows + keys) * pitchOf(chunk) + rows * pitchOf(keys);
  return quads * 16 + rows * ACROSS * 4;
}

/** Declares `stage_<name>`, which copies a chunk of some rows to workgroup memory, with zeros beyond `row_count`. */
function declareStage(shader: Shader, work: Work, block: FlashBlock, name: 'q' | 'k' | 'v'): void {
  const [target, rows] = name === 'q' ? ['query_block', block.rows] : ['key_block', block.keys];
  const quads = block.chunk / 4;
  declareQuads(shader, work, name);
  shader.declare(/* wgsl */ `fn stage_${name}(head: u32, thread: u32, first_row: u32, row_count: u32, chunk: u32) {
    let column = chunk * ${block.chunk}u + thread % ${quads}u * 4u;
    ${lines(
      (rows * quads) / THREADS,
      (pass) => `{
        let place = thread / ${quads}u + ${(pass * THREADS) / quads}u;
        let values = quad_${name}(fetch_${name}(head, min(first_row + place, row_count - 1u), column), column);
        ${target}[place * ${pitchOf(block.chunk)}u + thread % ${quads}u] = select(vec4f(), values, first_row + place < row_count);
      }`,
    )}
  }`);
}

export function flashAttention(shader: Shader, work: Work, block: FlashBlock): Recipe {
  const { dim, valueDim } = sizesOf(work.kernel);
  const pitch = pitchOf(block.chunk);
  const weightPitch = pitchOf(KEYS_PER_BLOCK);
  shader.declare(/* wgsl */ `var<workgroup> query_block: array<vec4f, ${block.rows * pitch}>;
    var<workgroup> key_block: array<vec4f, ${KEYS_PER_BLOCK * pitch}>;
    var<workgroup> weights: array<vec4f, ${block.rows * weightPitch}>;
    var<workgroup> exchange: array<f32, ${block.rows * ACROSS}>;`);
  for (const name of ['q', 'k', 'v'] as const) declareStage(shader, work, block, name);
  const rules = declareRules(shader, work, 'singly');
  declareFinish(shader, work);

  const dimChunks = ceilDiv(dim, block.chunk);
  const valueQuads = ceilDiv(valueDim, 4 * ACROSS);
  const quadsPerChunk = block.chunk / 4 / ACROSS;
  const eachRow = (line: (r: number, row: string) => string) =>
    lines(block.threadRows, (r) => line(r, `(y + ${r * DOWN}u)`));
  const eachSum = (line: (sum: string, r: number, quad: number) => string) =>
    eachRow((r) => lines(valueQuads, (quad) => line(`sum${r}_${quad}`, r, quad)));
  const shared = (row: string) => lines(ACROSS, (i) => `exchange[${row} * ${ACROSS}u + ${i}u]`).split('\n');
  const key = (j: number) => `start + x + ${j * ACROSS}u`;
  const stageQueries = (chunk: string) => `stage_q(head, thread, first_row, params.last_row + 1u, ${chunk});`;

  const scoreChunk = /* wgsl */ `for (var d = 0u; d < ${Math.min(block.chunk / 4, ceilDiv(dim, 4))}u; d++) {
    ${lines(4, (j) => `let key${j} = key_block[(x + ${j * ACROSS}u) * ${pitch}u + d];`)}
    ${lines(4, (lane) => `let across${lane} = ${vec4Of((j) => `key${j}[${lane}]`)};`)}
    ${eachRow(
      (r, row) => `let query${r} = query_block[${row} * ${pitch}u + d];
      ${lines(4, (lane) => `score${r} = fma(vec4(query${r}[${lane}]), across${lane}, score${r});`)}`,
    )}
  }`;
  const sumChunk = (chunk: number) => /* wgsl */ `
    ${chunk > 0 ? `workgroupBarrier();\nstage_v(head, thread, start, end, ${chunk}u);` : ''}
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
  const adjust = rules.unlessPlain(
    KEYS_PER_BLOCK,
    (factor) => eachRow((r) => `score${r} *= ${factor};`),
    eachRow((r) => `score${r} = ${vec4Of((j) => rules.score(`score${r}[${j}]`, `row${r}`, key(j)))};`),
  );
  const weigh = (r: number, row: string) => /* wgsl */ `
    let higher${r} = ${shared(row).reduce((peak, next) => `max(${peak}, ${next})`, `peak${r}`)};
    let decay${r} = exp_weight(peak${r} - higher${r});
    let fresh${r} = ${vec4Of((j) => `weight_of(score${r}[${j}], higher${r})`)};
    weights[${row} * ${weightPitch}u + x] = ${vec4Of((j) => rules.kept(`fresh${r}[${j}]`, `row${r}`, key(j)))};
    total${r} = fma(total${r}, decay${r}, dot(fresh${r}, vec4(1.0)));
    peak${r} = higher${r};`;

  return forEachBlock(
    shader,
    work,
    block,
    /* wgsl */ `let x = thread % ${ACROSS}u;
    let y = thread / ${ACROSS}u;
    ${eachRow(
      (r, row) => `let row${r} = row_of(head, first_row + ${row}, key_count);
      var peak${r} = ${NO_PEAK};
      var total${r} = 0.0f;`,
    )}
    ${eachSum((sum) => `var ${sum} = vec4f();`)}
    ${dimChunks === 1 ? stageQueries('0u') : ''}

    for (var start = begin; start < end; start += ${KEYS_PER_BLOCK}u) {
      ${eachRow((r) => `var score${r} = vec4f();`)}
      for (var chunk = 0u; chunk < ${dimChunks}u; chunk++) {
        workgroupBarrier();
        ${dimChunks > 1 ? stageQueries('chunk') : ''}
        stage_k(head, thread, start, end, chunk);
        workgroupBarrier();
        ${scoreChunk}
      }
      ${adjust}
      ${eachRow((r, row) => `exchange[${row} * ${ACROSS}u + x] = max(max(score${r}.x, score${r}.y), max(score${r}.z, score${r}.w));`)}
      workgroupBarrier();
      stage_v(head, thread, start, end, 0u);
      ${eachRow(weigh)}
      ${eachSum((sum, r) => `${sum} *= decay${r};`)}
      ${lines(ceilDiv(valueDim, block.chunk), sumChunk)}
    }

    ${eachRow((r, row) => `exchange[${row} * ${ACROSS}u + x] = total${r};`)}
    workgroupBarrier();
    ${eachRow((r, row) => `total${r} = ${shared(row).join(' + ')};`)}
    ${eachSum(
      (sum, r, quad) =>
        `finish(head, part, first_row + y + ${r * DOWN}u, (x + ${quad * ACROSS}u) * 4u, ${sum}, peak${r}, total${r});`,
    )}`,
  );
}
