import type { DType } from '@tensorloom/core';
import { type Bench, runTrial, type Trial } from './trial.js';

/** One thing that a backend must get right. */
export interface Case {
  readonly op: string;
  readonly dtype: DType;
  readonly topic: string;
  /** float64 is the one dtype that a backend may lack. */
  readonly needsFloat64: boolean;
  /** Leaves buffers as they are. Filling them is a write, at which a backend may end the batch that the case is about. */
  readonly undisturbed?: boolean;
  /** All that `run` does, unless the case does its own checking. They show what a case reaches without running it. */
  readonly trials?: readonly Trial[];
  /** Throws if the backend is wrong. */
  run(bench: Bench): Promise<void>;
}

/** A case that runs trials in turn, up to the first that fails. */
export function comparison(op: string, dtype: DType, topic: string, trials: Trial | readonly Trial[]): Case {
  const list = [trials].flat();
  const dtypes = [dtype, ...list.flatMap(({ inputs }) => inputs.map((input) => input.dtype))];
  const run = async (bench: Bench) => {
    for (const trial of list) await runTrial(trial, bench);
  };
  return { op, dtype, topic, needsFloat64: dtypes.includes('float64'), trials: list, run };
}

/** A case that does its own checking. */
export function procedure(op: string, dtype: DType, topic: string, run: Case['run']): Case {
  return { op, dtype, topic, needsFloat64: dtype === 'float64', run };
}
