import { type Shader, WORKGROUP_SIZE } from './shader.js';

/**
 * Declares `fn <name>(value, thread, lane, spacing)`, which combines the values of the `lanes` threads of a team in a
 * tree and gives the result to each. A team's threads lie `spacing` apart, and `lanes` is a power of two.
 */
export function declareFold(shader: Shader, name: string, type: string, lanes: string, combined: string): void {
  shader.declare(`var<workgroup> ${name}_shared: array<${type}, ${WORKGROUP_SIZE}>;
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
