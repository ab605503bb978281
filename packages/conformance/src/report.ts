import type { DType } from '@tensorloom/core';

/** The element that is furthest outside its tolerance. */
export interface WorstElement {
  readonly index: readonly number[];
  readonly expected: number;
  readonly actual: number;
  /** The largest difference that would have passed. */
  readonly allowed: number;
  /** What the inputs hold at the same index, if they have the result's shape. */
  operands?: readonly number[];
}

/** What went wrong in a case. */
export interface Failure {
  readonly message: string;
  /** Each input's dtype, shape and layout, as in `'float32 [3, 5] transposed'`. */
  readonly inputs: readonly string[];
  readonly worst?: WorstElement;
}

/** How one case went. */
export interface CaseResult {
  /** `group/op/dtype/topic`. As a filter, it selects this case. */
  readonly name: string;
  readonly op: string;
  readonly dtype: DType;
  /** A case is only ever skipped because it needs bfloat16 or float64. */
  readonly status: 'passed' | 'failed' | 'skipped';
  readonly failure?: Failure;
  readonly milliseconds: number;
}

/** How one backend did. It conforms if `failed` is 0. */
export interface ConformanceReport {
  /** The plugin's name. */
  readonly backend: string;
  /** Absent if the backend did not start. */
  readonly adapter?: string;
  /** Why the backend could not start, or could not be disposed of. It counts as one failure. */
  readonly error?: string;
  readonly seed: number;
  readonly passed: number;
  readonly failed: number;
  readonly skipped: number;
  readonly results: readonly CaseResult[];
  readonly milliseconds: number;
}
