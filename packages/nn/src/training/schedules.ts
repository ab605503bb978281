import { ArgumentError } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { requireNonNegative } from './settings.js';

/** The learning rate of a step, counted from 0. It keeps no state, so a resumed run needs only its step. */
export type Schedule = (step: number) => number;

/** Options of `warmupSchedule`. */
export interface WarmupOptions {
  /** The rate at its highest. */
  lr: number;
  /** The first steps, which climb to `lr` in equal parts, from `lr / warmupSteps`. */
  warmupSteps: number;
}

/** Options of `cosineSchedule`. */
export interface CosineOptions extends Partial<WarmupOptions> {
  lr: number;
  /** The step at which the rate reaches `minLr`, where it then stays. It counts those of the warm-up. */
  totalSteps: number;
  /** Default: 0. */
  minLr?: number;
}

/** A linear warm-up, and then a constant rate. */
export function warmupSchedule(options: WarmupOptions): Schedule {
  const { lr, warmupSteps } = checkOptions('warmupSchedule', options, ['lr', 'warmupSteps']);
  return afterWarmup('warmupSchedule', { lr, warmupSteps }, () => lr);
}

/** Half a cosine from `lr` down to `minLr`, after a linear warm-up if there are `warmupSteps`. */
export function cosineSchedule(options: CosineOptions): Schedule {
  checkOptions('cosineSchedule', options, ['lr', 'totalSteps', 'warmupSteps', 'minLr']);
  const { lr, totalSteps, warmupSteps = 0, minLr = 0 } = options;
  requireNonNegative('cosineSchedule', { lr, totalSteps, warmupSteps, minLr });
  if (warmupSteps > totalSteps) {
    throw new ArgumentError(`cosineSchedule: warmupSteps (${warmupSteps}) is more than totalSteps (${totalSteps})`);
  }
  if (minLr > lr) throw new ArgumentError(`cosineSchedule: minLr (${minLr}) is more than lr (${lr})`);
  return afterWarmup('cosineSchedule', { lr, warmupSteps }, (step) => {
    if (step >= totalSteps) return minLr;
    const progress = (step - warmupSteps) / (totalSteps - warmupSteps);
    return minLr + ((lr - minLr) * (1 + Math.cos(Math.PI * progress))) / 2;
  });
}

function afterWarmup(caller: string, { lr, warmupSteps }: WarmupOptions, rest: Schedule): Schedule {
  requireNonNegative(caller, { lr, warmupSteps });
  return (step) => {
    if (!Number.isInteger(step) || step < 0) {
      throw new ArgumentError(`${caller}: the step must be a whole number of at least 0, but is ${describe(step)}`);
    }
    // `warmupSteps` may have a fraction, as a share of the total does.
    return step < warmupSteps ? lr * Math.min(1, (step + 1) / warmupSteps) : rest(step);
  };
}
