import { checkNumber, checkOptions } from '../../data/arguments.js';
import type { Device } from '../../device/device.js';

/** What a custom kernel is taken to cost on a device: a fixed part, and a part for each element. */
export interface KernelCost {
  /** Milliseconds for a call however small. The default is 0. */
  readonly overhead?: number;
  /** The default is 1. */
  readonly nanosecondsPerElement?: number;
  /** The kernel is `worthwhile` for more elements than this. The default is 10,000. */
  readonly worthwhileAbove?: number;
}

export type FullCost = Required<KernelCost>;

/** A kernel's stated cost, checked, with defaults for what it leaves out. */
export function completeCost(name: string, cost: KernelCost = {}): FullCost {
  checkOptions(`${name} cost`, cost, ['overhead', 'nanosecondsPerElement', 'worthwhileAbove']);
  const { overhead = 0, nanosecondsPerElement = 1, worthwhileAbove = 10_000 } = cost;
  const full = { overhead, nanosecondsPerElement, worthwhileAbove };
  for (const [key, value] of Object.entries(full)) checkNumber(`${name} cost`, key, value);
  return full;
}

/** How long a call of some size took, in milliseconds. */
export interface Sample {
  readonly size: number;
  readonly milliseconds: number;
}

export function durationOf({ overhead, nanosecondsPerElement }: FullCost, size: number): number {
  return overhead + (size * nanosecondsPerElement) / 1e6;
}

/** The line through the smallest and the largest sample, with neither a negative slope nor a negative intercept. */
export function fitCost(samples: readonly Sample[]): FullCost {
  const bySize = samples.toSorted((a, b) => a.size - b.size);
  const [small, large] = [bySize[0], bySize[bySize.length - 1]];
  const perElement = Math.max(0, (large.milliseconds - small.milliseconds) / (large.size - small.size));
  const overhead = Math.max(0, small.milliseconds - small.size * perElement);
  // Until it is compared with another device: the size from which the work outweighs the overhead.
  return { overhead, nanosecondsPerElement: perElement * 1e6, worthwhileAbove: overhead / perElement || 0 };
}

/** The size above which `cost` stays below `baseline`. */
export function breakEven(cost: FullCost, baseline: FullCost): number {
  const savedPerElement = (baseline.nanosecondsPerElement - cost.nanosecondsPerElement) / 1e6;
  return savedPerElement > 0 ? Math.max(0, (cost.overhead - baseline.overhead) / savedPerElement) : Infinity;
}

/** The device with the least overhead, which is where small work belongs. */
export function baselineOf(costs: ReadonlyMap<Device, FullCost>): Device {
  return [...costs].reduce((best, next) => (next[1].overhead < best[1].overhead ? next : best))[0];
}
