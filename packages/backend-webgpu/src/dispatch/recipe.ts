import type { Launch, LoopNest, Operand, Program } from '@tensorloom/core/backend';

/** One of the buffers of a launch. */
export interface Slot {
  readonly list: 'inputs' | 'outputs' | 'scratch';
  readonly index: number;
}

export function bufferAt<Buffer>({ list, index }: Slot, { inputs, outputs, scratch }: Launch<Buffer>): Buffer {
  return (list === 'inputs' ? inputs : list === 'outputs' ? outputs : scratch)[index];
}

/** An operand that knows its buffer, so that a kernel can be cut up and rearranged. */
export interface BoundOperand extends Operand {
  readonly slot: Slot;
}

/** A kernel with bound operands. */
export type Bound<Nest extends LoopNest> = {
  readonly inputs: readonly BoundOperand[];
  readonly outputs: readonly BoundOperand[];
} & Nest;

export type BoundNest = Bound<LoopNest>;

export interface Binding {
  readonly slot: Slot;
  /** Where in the buffer the binding starts, in bytes. It reaches as far as the buffer and the device allow. */
  readonly start: number;
  readonly access: 'read' | 'read_write';
}

/** A word of the parameters that a launch fills with one of its scalars. */
export interface ScalarField {
  readonly word: number;
  readonly index: number;
  readonly isFloat: boolean;
}

/** An estimate of a dispatch's arithmetic, in operations. It has two bounds, as some kernels skip work at run time. */
export interface Effort {
  /** Decides how work is cut. */
  readonly most: number;
  /** Tells how fast the GPU has been. */
  readonly least: number;
}

/** Some neighbouring workgroups of a dispatch. */
export interface Stretch {
  readonly first: number;
  readonly count: number;
}

/** One dispatch, as plain data. */
export interface Recipe {
  /** Shown in profiles and errors. */
  readonly name: string;
  readonly source: string;
  /** How many lines at the start of the source a user wrote. */
  readonly userLines?: number;
  /** Bindings 1 and up. Binding 0 is the parameters. */
  readonly bindings: readonly Binding[];
  readonly words: Uint32Array;
  readonly scalars: readonly ScalarField[];
  readonly grid: readonly [number, number, number];
  /** How many workgroups have work, if the shader numbers them in one row. */
  readonly groups?: number;
  readonly effort: Effort;
}

/** A dispatch of a plan. */
export interface PlannedDispatch {
  readonly recipe: Recipe;
  /** The dispatch that runs only some of the recipe's `groups`. Together, such give the very same bits. */
  narrow(stretch: Stretch): Recipe;
}

/** The dispatches that make up one kernel. */
export interface KernelPlan extends Program {
  readonly dispatches: readonly PlannedDispatch[];
}

/** The dispatch in as few equal parts as keep each within `budget` operations, or down to single workgroups. */
export function* partsWithin(budget: number, { recipe, narrow }: PlannedDispatch): Generator<Recipe> {
  const { groups = 1, effort } = recipe;
  const most = Math.max(1, Math.floor((groups * budget) / effort.most));
  const share = Math.ceil(groups / Math.ceil(groups / most));
  for (let first = 0; first < groups; first += share) yield narrow({ first, count: Math.min(share, groups - first) });
}
