import type { Shader } from './shader.js';
import { lines } from './syntax.js';

const LARGEST_SUBGROUP = 128;

/**
 * Declares `fn <name>(value, thread, lane, spacing)`, which combines the values of the `lanes` threads of a team in a
 * tree and gives the result to each. A team's threads lie `spacing` apart, and `lanes` is a power of two.
 */
export function declareFold(shader: Shader, name: string, type: string, lanes: string, combined: string): void {
  shader.declare(`var<workgroup> ${name}_shared: array<${type}, ${shader.workgroupSize}>;
  fn ${name}_pair(a: ${type}, b: ${type}) -> ${type} { return ${combined}; }
  fn ${name}(value: ${type}, thread: u32, lane: u32, spacing: u32) -> ${type} {
    workgroupBarrier();
    ${name}_shared[thread] = value;
    workgroupBarrier();
    for (var half = ${lanes} / 2u; half > 0u; half /= 2u) {
      if (lane < half) {
        ${name}_shared[thread] = ${name}_pair(${name}_shared[thread], ${name}_shared[thread + half * spacing]);
      }
      workgroupBarrier();
    }
    return ${name}_shared[thread - lane * spacing];
  }`);
}

/** The WGSL that gives the `value` of the thread whose lane in the subgroup differs from this one's by the bits of `mask`. */
export function shuffleOf(type: string, value = 'value'): string | undefined {
  if (type === 'bool') return `bool(subgroupShuffleXor(u32(${value}), mask))`;
  if (/^([fiu]32|vec\d[fiu])$/.test(type)) return `subgroupShuffleXor(${value}, mask)`;
  const columns = /^mat(\d)x\df$/.exec(type)?.[1];
  return columns && `${type}(${lines(Number(columns), (column) => `subgroupShuffleXor(${value}[${column}], mask),`)})`;
}

/**
 * Runs `body` with the threads numbered anew, so that each `subgroup_width` of them in a row are one subgroup. Their own numbers need have
 * nothing to do with subgroups. If those are not all full, the threads keep their numbers and the width is 1.
 */
export function numberedBySubgroup(shader: Shader, body: string): string {
  return /* wgsl */ `let are_full = subgroups * subgroup_size == ${shader.workgroupSize}u;
  let subgroup_width = select(1u, subgroup_size, are_full);
  {
    let thread = select(thread, subgroup * subgroup_size + subgroup_lane, are_full);
    ${body}
  }`;
}

/**
 * As `declareFold`, for threads that are `numberedBySubgroup`, whose `subgroup_width` is a further argument. Shuffles join what
 * lies in one subgroup, and only a team that spans several goes through memory. A barrier must come between two calls.
 */
export function declareSubgroupFold(
  shader: Shader,
  name: string,
  { type, joined, shuffled }: { type: string; joined: string; shuffled: string },
  lanes: string,
  to: 'all' | 'first',
): void {
  shader.useSubgroups();
  const shuffle = (mask: number) =>
    `if ((masks & ${mask}u) != 0u) { const mask = ${mask}u; value = ${name}_pair(value, ${shuffled}); }`;
  shader.declare(/* wgsl */ `var<workgroup> ${name}_shared: array<${type}, ${shader.workgroupSize}>;
  fn ${name}_pair(a: ${type}, b: ${type}) -> ${type} { return ${joined}; }
  fn ${name}(own: ${type}, thread: u32, lane: u32, spacing: u32, width: u32) -> ${type} {
    let reach = ${lanes} * spacing;
    var value = own;
    // The bits in which the numbers of a team's threads differ within a subgroup.
    let masks = (min(reach, width) - 1u) & (0u - spacing);
    ${lines(Math.log2(LARGEST_SUBGROUP), (bit) => shuffle(2 ** bit))}
    let gap = max(spacing, width);
    if (gap < reach) {
      ${name}_shared[thread] = value;
      workgroupBarrier();
      if (${to === 'all' ? 'true' : 'lane == 0u'}) {
        let first = thread - lane * spacing;
        value = ${name}_shared[first];
        for (var at = gap; at < reach; at += gap) { value = ${name}_pair(value, ${name}_shared[first + at]); }
      }
    }
    return value;
  }`);
}
