import type { MatrixUnit } from '../device/matrices.js';

// What the kernels on subgroup matrices share. Their factors lie in `stage`, an array of vec4u cells in workgroup memory.

/** float16s move as bits, this many to a vec4u. */
export const HALVES = 8;
export const CELL_BYTES = 16;

/** The elements of a factor in one cell. */
export function perCell({ type }: MatrixUnit): 4 | 8 {
  return type === 'f16' ? HALVES : 4;
}

export function matrixTypesOf({ type, m, n, k }: MatrixUnit) {
  return {
    left: `subgroup_matrix_left<${type}, ${k}, ${m}>`,
    right: `subgroup_matrix_right<${type}, ${n}, ${k}>`,
    result: `subgroup_matrix_result<f32, ${n}, ${m}>`,
  };
}

/** If the driver picks smaller subgroups than its largest, a workgroup has more than the `count` that have work, and those skip `code`. */
export function inSubgroups({ sizing }: MatrixUnit, count: number, code: string): string {
  return sizing === 'unknown' ? `if (subgroup < ${count}u) {\n${code}\n}` : code;
}
