import type { Shader } from '../../wgsl/shader.js';
import { rolled } from './attempts.js';
import { HALVES } from './halves.js';
import type { MatrixBlock } from './matrix-blocks.js';
import type { Rules } from './rules.js';

// A matrix unit cannot leave a term out. So a careful attempt multiplies only the finite part of the values, and at the end each
// row adds the NaNs and infinities that it sees. No weight changes those.

/**
 * Declares `finite_part` of a cell, and `add_non_finite`. All threads call that for one chunk of the columns, and each mends its
 * own `cells` of the strip. It needs `cell_v`, and uses `exchange` to tell which keys are worth a look.
 */
export function declareCare(shader: Shader, { keys: chunk, threads, unit }: MatrixBlock, rules: Rules): void {
  shader.declare(/* wgsl */ `fn non_finite_halves(cell: vec4u) -> vec4u {
    // Only an exponent of all ones carries into the sign.
    let signs = ((cell & vec4(0x7c007c00u)) + vec4(0x04000400u)) & vec4(0x80008000u);
    return (signs >> vec4(15u)) * 0xffffu;
  }

  fn finite_part(cell: vec4u) -> vec4u {
    return cell & ~non_finite_halves(cell);
  }

  fn add_non_finite(head: u32, thread: u32, row: Row, keys: vec2u, chunk_column: u32, own_column: u32, cells: u32) {
    for (var start = keys.x; start < keys.y; start += ${threads}u) {
      var found = vec4u();
      for (var column = 0u; column < ${rolled(chunk)}; column += ${HALVES}u) {
        found |= non_finite_halves(cell_v(head, min(start + thread, keys.y - 1u), chunk_column + column));
      }
      exchange[thread] = f32(any(found != vec4u()));
      workgroupBarrier();
      // Once all of a thread's sums are NaN, no key can change them.
      var least = vec4(0xffffffffu);
      for (var i = 0u; i < ${rolled(unit.k / 4)}; i++) { least = min(least, stage[cells + i] & vec4(0x7fffffffu)); }
      let end = select(min(start + ${threads}u, keys.y), start, all(least > vec4(0x7f800000u)));
      for (var key = start; key < end; key++) {
        if (exchange[key - start] == 0.0 || !${rules.sees('row', 'key')}) { continue; }
        for (var i = 0u; i < ${rolled(unit.k / 4)}; i++) {
          let cell = cell_v(head, key, chunk_column + own_column + i / 2u * ${HALVES}u);
          let rest = cell & non_finite_halves(cell);
          let words = select(rest.zw, rest.xy, i % 2u == 0u);
          let sums = bitcast<vec4f>(stage[cells + i]) + vec4(unpack2x16float(words.x), unpack2x16float(words.y));
          stage[cells + i] = bitcast<vec4u>(sums);
        }
      }
      workgroupBarrier();
    }
  }`);
}
