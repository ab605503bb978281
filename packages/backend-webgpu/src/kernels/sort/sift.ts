import { sizeOf } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import type { Shader } from '../../wgsl/shader.js';
import { lines } from '../../wgsl/syntax.js';
import { type Entries, lengthOf, PADDING, readEntries, type Source, writeEntries } from './entries.js';

// Finds the k first entries of each chunk of a row. Each thread finds the first of its own, and the k-th of those is a bar that
// the k first of the chunk all meet. Usually few others do, and only those that do are put in order.

/** Beyond this, too many entries meet the bar. */
export const mostSiftedBy = (threads: number) => threads / 2;
/** The entries that may meet it, which is all those of k threads. */
const ROOM = 1792;
const IN_FLIGHT = 4;
const MOST_IN_A_ROW = 16;

function chunkFor(k: number, threads: number): number {
  return threads * Math.min(MOST_IN_A_ROW, Math.floor(ROOM / k / IN_FLIGHT) * IN_FLIGHT);
}

/** How many entries are left of a row. */
export function siftedLength(length: number, k: number, threads: number): number {
  const chunk = chunkFor(k, threads);
  return Math.floor(length / chunk) * k + Math.min(k, length % chunk);
}

export function sift(shader: Shader, from: Source, to: Entries, k: number): Recipe {
  const threads = shader.workgroupSize;
  const rowShape = from.shape.slice(0, -1);
  const chunkCount = ceilDiv(lengthOf(from), chunkFor(k, threads));
  const [chunks, span] = [shader.param('chunks', chunkCount), shader.param('span', chunkFor(k, threads))];
  const wanted = shader.param('k', k);
  const { code, index } = shader.unravel('i', `group / ${chunks}`, rowShape);
  const [entryAt, store] = [readEntries(shader, from, index), writeEntries(shader, to, index)];
  const eachEntry = (statement: string) =>
    /* wgsl */ `
    for (var place = first; place < end; place += ${IN_FLIGHT * threads}u) {
      ${lines(IN_FLIGHT, (i) => `let entry${i} = ${entryAt(`min(place + ${i * threads}u, end - 1u)`)};`)}
      ${lines(IN_FLIGHT, (i) => `if (place + ${i * threads}u < end) { let entry = entry${i}; ${statement} }`)}
    }`.trim();
  shader.declare(/* wgsl */ `var<workgroup> rivals: array<vec2u, ${ROOM}>;
  var<workgroup> rival_count: atomic<u32>;
  var<workgroup> shared_bar: vec2u;
  fn precedes(a: vec2u, b: vec2u) -> bool { return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y)); }
  fn rank_of(entry: vec2u, count: u32) -> u32 {
    var rank = 0u;
    var other = 0u;
    for (; other + 8u <= count; other += 8u) { ${lines(8, (i) => `rank += u32(precedes(rivals[other + ${i}u], entry));`)} }
    for (; other < count; other++) { rank += u32(precedes(rivals[other], entry)); }
    return rank;
  }`);
  return shader.forEachGroup(
    'topK sift',
    sizeOf(rowShape) * chunkCount,
    threads,
    /* wgsl */ `${code}
    let chunk = group % ${chunks};
    let first = chunk * ${span} + thread;
    let end = min((chunk + 1u) * ${span}, ${shader.param('length', lengthOf(from))});
    var own = ${PADDING};
    ${eachEntry('own = select(own, entry, precedes(entry, own));')}
    rivals[thread] = own;
    // A chunk may have fewer than k entries, and then all pass.
    if (thread == 0u) { shared_bar = ${PADDING}; }
    workgroupBarrier();
    if (first < end && rank_of(own, ${threads}u) == ${wanted} - 1u) { shared_bar = own; }
    workgroupBarrier();
    let bar = shared_bar;
    if (!precedes(bar, own)) {
      ${eachEntry('if (!precedes(bar, entry)) { rivals[atomicAdd(&rival_count, 1u)] = entry; }')}
    }
    workgroupBarrier();
    let count = atomicLoad(&rival_count);
    for (var nth = thread; nth < count; nth += ${threads}u) {
      let entry = rivals[nth];
      let rank = rank_of(entry, count);
      if (rank < ${wanted}) { ${store(`chunk * ${wanted} + rank`)} }
    }`,
  );
}
