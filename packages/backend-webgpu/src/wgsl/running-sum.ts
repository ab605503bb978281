import { type Shader, WORKGROUP_SIZE } from './shader.js';

/**
 * Declares `fn sum_before(value, thread, lane, spacing)`, which adds up the values of the lower lanes of a thread's team. A team's
 * threads lie `spacing` apart. Every thread calls it, once.
 */
export function declareRunningSum(shader: Shader, type: string, lanes: string): void {
  // The rounds write to two halves in turn, and so need only one barrier each.
  shader.declare(/* wgsl */ `var<workgroup> running_sums: array<${type}, ${2 * WORKGROUP_SIZE}>;
  fn sum_before(value: ${type}, thread: u32, lane: u32, spacing: u32) -> ${type} {
    var sum = value;
    var at = thread;
    running_sums[at] = sum;
    workgroupBarrier();
    for (var distance = 1u; distance < ${lanes}; distance *= 2u) {
      if (lane >= distance) { sum += running_sums[at - distance * spacing]; }
      at ^= ${WORKGROUP_SIZE}u;
      running_sums[at] = sum;
      workgroupBarrier();
    }
    if (lane == 0u) { return ${type}(); }
    return running_sums[at - spacing];
  }`);
}
