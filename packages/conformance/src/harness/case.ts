import type { DType } from '@tensorloom/core';
import { type Bench, runTrial, type Trial } from './trial.js';

/** The dtypes that a backend may lack. */
export const OPTIONAL_DTYPES: readonly DType[] = ['bfloat16', 'float64'];

const optionalAmong = (dtypes: readonly DType[]) => OPTIONAL_DTYPES.filter((dtype) => dtypes.includes(dtype));

/** One thing that a backend must get right. */
export interface Case {
  readonly op: string;
  readonly dtype: DType;
  readonly topic: string;
  /** The optional dtypes that it uses. It is skipped on a backend that lacks one. */
  readonly needs: readonly DType[];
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
  return { op, dtype, topic, needs: optionalAmong(dtypes), trials: list, run };
}

/** A case that does its own checking. */
export function procedure(op: string, dtype: DType, topic: string, run: Case['run']): Case {
  return { op, dtype, topic, needs: optionalAmong([dtype]), run };
}
