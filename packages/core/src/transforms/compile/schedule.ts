import { bytesPerElement } from '../../data/dtype.js';
import type { Device, PreparedKernel } from '../../device/device.js';
import { copyStep, readsOf, type Step } from '../../tensor/step.js';
import type { Storage } from '../../tensor/storage.js';

/** What needs one buffer during a call: a value with those that overwrite it in place, or a kernel's scratch. */
export interface Cell {
  /** Its place in the lists that a call keeps of storage and of buffers. */
  readonly index: number;
  readonly bytes: number;
  /** The first value in it. Scratch has none. */
  readonly origin?: Storage;
  /** A call is given it, hands it to the caller, or needs it only meanwhile. */
  role: 'given' | 'result' | 'temporary';
}

/** One launch, with a cell for each of its buffers. */
export interface Instruction {
  readonly step: Step;
  readonly prepared: PreparedKernel;
  readonly inputs: readonly Cell[];
  readonly outputs: readonly Cell[];
  readonly scratch: readonly Cell[];
  /** The step's scalars, unless some are drawn anew at each call. */
  readonly fixedScalars?: readonly number[];
  /** It copies what the next instruction may not overwrite. */
  readonly isCopyOnWrite: boolean;
  /** The cells that need a buffer from here on. */
  readonly opening: readonly Cell[];
  /** The temporary cells that nothing needs afterwards. */
  readonly closing: Cell[];
}

/** Puts steps into cells, and so settles which writes are made in place. */
export class Schedule {
  readonly cells: Cell[] = [];
  /** No value passes between devices, so each has a list of its own. */
  readonly instructions = new Map<Device, Instruction[]>();
  /** The contents of variables that are written in place. */
  readonly overwritten = new Set<Storage>();
  readonly #cellsByStorage = new Map<Storage, Cell>();

  /** `survivors` outlive the call, and `writable` is what variables hold as it begins. */
  constructor(steps: readonly Step[], survivors: ReadonlySet<Storage>, writable: ReadonlySet<Storage>) {
    const lastReaders = new Map<Storage, Step>();
    for (const step of steps) for (const storage of readsOf(step)) lastReaders.set(storage, step);

    for (const step of steps) {
      for (const { base, outputs } of step.members ?? [step]) {
        if (!base) continue;
        const cell = this.cellOf(base);
        const isSpent = lastReaders.get(base) === step && !step.inputs.includes(base) && !survivors.has(base);
        const isOurs = cell.role !== 'given' || writable.has(cell.origin as Storage);
        if (isSpent && isOurs) this.#cellsByStorage.set(outputs[0], cell);
        else this.#append(copyStep(base, outputs[0]), true);
        if (isSpent && writable.has(base)) this.overwritten.add(base);
      }
      this.#append(step, false);
    }
    for (const storage of survivors) {
      const cell = this.cellOf(storage);
      if (cell.role === 'temporary') cell.role = 'result';
    }
    for (const instructions of this.instructions.values()) closeTemporaries(instructions);
  }

  /** Storage that no step has filled is given. */
  cellOf(storage: Storage): Cell {
    return this.#cellsByStorage.get(storage) ?? this.#addValue(storage, 'given');
  }

  #append(step: Step, isCopyOnWrite: boolean): void {
    const { device } = step.outputs[0];
    const prepared = device.prepare(step.kernel);
    const inputs = step.inputs.map((input) => this.cellOf(input));
    const fresh = step.outputs
      .filter((output) => !this.#cellsByStorage.has(output))
      .map((output) => this.#addValue(output, 'temporary'));
    const scratch = (prepared.program.scratch ?? []).map((bytes) => this.#add(bytes, 'temporary'));
    const instructions = this.instructions.get(device) ?? [];
    this.instructions.set(device, instructions);
    instructions.push({
      step,
      prepared,
      inputs,
      outputs: step.outputs.map((output) => this.cellOf(output)),
      scratch,
      fixedScalars: step.scalars.every((scalar) => typeof scalar === 'number') ? step.scalars : undefined,
      isCopyOnWrite,
      opening: [...fresh, ...scratch],
      closing: [],
    });
  }

  #addValue(storage: Storage, role: Cell['role']): Cell {
    // An empty output of a custom kernel still needs a buffer to bind.
    const cell = this.#add(Math.max(1, storage.length * bytesPerElement(storage.dtype)), role, storage);
    this.#cellsByStorage.set(storage, cell);
    return cell;
  }

  #add(bytes: number, role: Cell['role'], origin?: Storage): Cell {
    const cell = { index: this.cells.length, bytes, origin, role };
    this.cells.push(cell);
    return cell;
  }
}

function closeTemporaries(instructions: readonly Instruction[]): void {
  const closed = new Set<Cell>();
  for (const { inputs, outputs, scratch, closing } of instructions.toReversed()) {
    for (const cell of [...inputs, ...outputs, ...scratch]) {
      if (cell.role === 'temporary' && !closed.has(cell)) closing.push(cell);
      closed.add(cell);
    }
  }
}
