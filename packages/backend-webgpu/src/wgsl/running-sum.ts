import type { Shader } from './shader.js';

/**
 * Declares `fn running_sum(value, thread, lane, spacing)`, which gives two sums: of the values of the lower lanes of a thread's
 * team, and of all its lanes. A team's threads lie `spacing` apart. Every thread calls it, once.
 */
export function declareRunningSum(shader: Shader, type: string, lanes: string): void {
  // The rounds write to two halves in turn, and so need only one barrier each.
  shader.declare(/* wgsl */ `var<workgroup> running_sums: array<${type}, ${2 * shader.workgroupSize}>;
  fn running_sum(value: ${type}, thread: u32, lane: u32, spacing: u32) -> array<${type}, 2> {
    var sum = value;
    var at = thread;
    running_sums[at] = sum;
    workgroupBarrier();
    for (var distance = 1u; distance < ${lanes}; distance *= 2u) {
      if (lane >= distance) { sum += running_sums[at - distance * spacing]; }
      at ^= ${shader.workgroupSize}u;
      running_sums[at] = sum;
      workgroupBarrier();
    }
    var before = ${type}();
    if (lane > 0u) { before = running_sums[at - spacing]; }
    return array(before, running_sums[at + (${lanes} - 1u - lane) * spacing]);
  }`);
}
