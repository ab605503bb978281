import { bytesPerElement, traitsOf } from '../../../data/dtype.js';
import { isContiguous } from '../../../data/layout.js';
import { sizeOf } from '../../../data/shape.js';
import type { Term } from '../../../kernel/formula/term.js';
import { formulasOf, kindOf } from '../../../kernel/kinds.js';
import { readsOf, type Step } from '../../../tensor/step.js';
import type { Storage } from '../../../tensor/storage.js';

// What every kind of fusion must respect.

export interface Demands {
  /** Values that outlive the call, and so must be in memory. */
  readonly stored: ReadonlySet<Storage>;
  /** float16 values that the user has cast. The rounding of any other may be skipped. */
  readonly rounded: ReadonlySet<Storage>;
}

/** Bounds the size of a shader, and the depth of recursion over a formula. */
export const MAX_FUSED_NODES = 160;

export function nodeCountOf({ kernel }: Step): number {
  return formulasOf(kernel).reduce((count, [, { length }]) => count + length, 0);
}

/** Whether the outputs' device takes a kernel so large. A backend that offers side outputs judges their number itself. */
export function fitsOneKernel(outputs: readonly Storage[], inputCount: number, nodeCount: number): boolean {
  const { maxKernelInputs } = outputs[0].device.info.limits;
  return inputCount <= maxKernelInputs && nodeCount <= MAX_FUSED_NODES;
}

/** Whether a step that fusion has made is small enough, is no slower than `before`, and is run by its device. */
export function isWorthFusing(before: Step, after: Step): boolean {
  const { kernel, inputs, outputs } = after;
  if (!fitsOneKernel(outputs, inputs.length, nodeCountOf(after))) return false;
  const isSlowed = before.kernel.kind === kernel.kind && kindOf(kernel).isSlowedBy?.(before.kernel, kernel);
  return !isSlowed && outputs[0].device.supports(kernel);
}

/** Whether the step has a formula of that name, or may be given one. */
export function canHave({ kernel, outputs }: Step, name: 'prologue' | 'epilogue'): boolean {
  const { formulas, excludes } = kindOf(kernel);
  return Boolean(formulas?.includes(name)) || (!excludes?.includes(name) && outputs[0].device.offers(kernel, [name]));
}

/** Whether the step is element-wise, and fills new storage in order. */
export function isWholeMap({ kernel, outputs, base }: Step): boolean {
  const { kind, shape } = kernel;
  if (kind !== 'map' || base) return false;
  return sizeOf(shape) === outputs[0].length && kernel.outputs.every((output) => isContiguous({ shape, ...output }));
}

/** What a load from `storage` would give, had `term` been stored there. */
export function asIfStored(term: Term, storage: Storage, { rounded }: Demands): Term {
  return rounded.has(storage) ? asStored(term, storage) : term.narrow(storage.dtype);
}

/** The same, with the rounding to a narrow float that fusion may otherwise skip. */
export function asStored(term: Term, { dtype }: Storage): Term {
  const { narrow } = traitsOf(dtype);
  return (narrow ? term.apply(narrow.rounding) : term).narrow(dtype);
}

/** The places of the steps that read each storage. */
export function readersOf(steps: readonly Step[]): Map<Storage, number[]> {
  const readers = new Map<Storage, number[]>();
  for (const [place, step] of steps.entries()) {
    for (const storage of new Set(readsOf(step))) {
      if (!readers.get(storage)?.push(place)) readers.set(storage, [place]);
    }
  }
  return readers;
}

type MoveTest = (step: Step, from: number, to: number) => boolean;

/**
 * Gives a test of whether a step's work can move from one place among `steps` to a later one. Moved up to a write into
 * something that it reads, it would force a copy of the old values.
 */
export function delayTest(steps: readonly Step[]): MoveTest {
  const lastWrites = new Map(steps.map(({ base }, place) => [base, place]));
  return ({ inputs }, from, to) =>
    inputs.every((input) => {
      const write = lastWrites.get(input);
      return write === undefined || write < from || write > to;
    });
}

/**
 * Drops each step that `take` can move into all of its readers. It gives those with the step's work in them, or nothing. A reader
 * that has grown gets its own turn later.
 */
export function moveIntoReaders(
  steps: readonly Step[],
  { stored }: Demands,
  take: (step: Step, readers: readonly Step[]) => readonly Step[] | undefined,
): Step[] {
  const canDelay = delayTest(steps);
  const readers = readersOf(steps);
  const grown = [...steps];
  const remaining: Step[] = [];
  for (let from = 0; from < grown.length; from++) {
    const step = grown[from];
    const [output] = step.outputs;
    const places = readers.get(output) ?? [];
    const canMove =
      places.length > 0 &&
      !step.base &&
      !stored.has(output) &&
      places.every((place) => grown[place].base !== output && canDelay(step, from, place));
    const joined =
      canMove &&
      take(
        step,
        places.map((place) => grown[place]),
      );
    if (joined) for (const [nth, place] of places.entries()) grown[place] = joined[nth];
    else remaining.push(step);
  }
  return remaining;
}

/** Work may move down past this many times the bytes that it then keeps alive, and keep this few alive for any time. */
const POSTPONEMENT = { reach: 2, freeBytes: 1024 };

/**
 * As `delayTest`, for work of any size. Moved far, it must not keep more alive than its result would: the gradients of all
 * weights, put off until their updates, would hold every activation to the end.
 */
export function postponementTest(steps: readonly Step[]): MoveTest {
  const canDelay = delayTest(steps);
  const lastUses = new Map<Storage, number>();
  /** The bytes that the steps before each place store. Those of maps are left out, as most will be fused away. */
  const storedBefore = [0];
  for (const [place, step] of steps.entries()) {
    for (const storage of readsOf(step)) if (lastUses.has(storage)) lastUses.set(storage, place);
    for (const output of step.outputs) lastUses.set(output, place);
    storedBefore.push(storedBefore[place] + (isWholeMap(step) ? 0 : bytesOf(step.outputs)));
  }

  return (step, from, to) => {
    if (!canDelay(step, from, to)) return false;
    const { inputs, outputs } = step;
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
