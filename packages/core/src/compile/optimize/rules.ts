import { bytesPerElement } from '../../data/dtype.js';
import { isContiguous } from '../../data/layout.js';
import { sizeOf } from '../../data/shape.js';
import type { Term } from '../../formula/term.js';
import { readsOf, type Step } from '../../tensor/step.js';
import type { Storage } from '../../tensor/storage.js';

// What every kind of fusion must respect.

export interface Demands {
  /** Values that outlive the call, and so must be in memory. */
  readonly stored: ReadonlySet<Storage>;
  /** float16 values that the user has cast. The rounding of any other may be skipped. */
  readonly rounded: ReadonlySet<Storage>;
}

/** Bounds the size of a shader, and the depth of recursion over a formula. */
const MAX_FUSED_NODES = 160;

/** Whether the device of `step` takes a kernel so large. */
export function fitsOneKernel({ outputs }: Step, inputCount: number, nodeCount: number): boolean {
  return inputCount <= outputs[0].device.info.limits.maxKernelInputs && nodeCount <= MAX_FUSED_NODES;
}

/** Whether the step is element-wise, and fills new storage in order. */
export function isWholeMap({ kernel, outputs, base }: Step): boolean {
  const { kind, shape } = kernel;
  if (kind !== 'map' || base) return false;
  return sizeOf(shape) === outputs[0].length && isContiguous({ shape, ...kernel.outputs[0] });
}

/** What a load from `storage` would give, had `term` been stored there. */
export function asIfStored(term: Term, storage: Storage, { rounded }: Demands): Term {
  return (rounded.has(storage) ? term.apply('roundToHalf') : term).narrow(storage.dtype);
}

/** Work may move down past this many times the bytes that it then keeps alive, and keep this few alive for any time. */
const POSTPONEMENT = { reach: 2, freeBytes: 1024 };

/**
 * Gives a test of whether a step's work can move from one place among `steps` to a later one. Moved up to a write into
 * something that it reads, it would force a copy of the old values. Moved far, it must not keep more alive than its
 * result would: the gradients of all weights, put off until their updates, would hold every activation to the end.
 */
export function postponementTest(steps: readonly Step[]): (step: Step, from: number, to: number) => boolean {
  const lastWrites = new Map(steps.map(({ base }, place) => [base, place]));
  const lastUses = new Map<Storage, number>();
  /** The bytes that the steps before each place store. Those of maps are left out, as most will be fused away. */
  const storedBefore = [0];
  for (const [place, step] of steps.entries()) {
    for (const storage of readsOf(step)) if (lastUses.has(storage)) lastUses.set(storage, place);
    for (const output of step.outputs) lastUses.set(output, place);
    storedBefore.push(storedBefore[place] + (isWholeMap(step) ? 0 : bytesOf(step.outputs)));
  }

  return ({ inputs, outputs }, from, to) => {
    const isWrittenMeanwhile = (input: Storage) => {
      const write = lastWrites.get(input);
      return write !== undefined && write >= from && write <= to;
    };
    if (inputs.some(isWrittenMeanwhile)) return false;
    const prolonged = [...new Set(inputs)].filter((input) => (lastUses.get(input) ?? to) < to);
    const extra = bytesOf(prolonged) - bytesOf(outputs);
    const passed = storedBefore[to] - storedBefore[from + 1];
    const isNear = steps[from].stage === steps[to].stage && passed <= POSTPONEMENT.reach * extra;
    return isNear || extra <= POSTPONEMENT.freeBytes;
  };
}

function bytesOf(storages: readonly Storage[]): number {
  return storages.reduce((total, { dtype, length }) => total + length * bytesPerElement(dtype), 0);
}
