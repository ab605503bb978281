import type { PreparedKernel } from '../backend/device.js';
import { sameShape } from '../data/shape.js';
import { execute, type Step } from '../tensor/step.js';
import { Storage, type Value, viewOf } from '../tensor/storage.js';
import { fuseSteps, readsOf, removeDeadSteps } from './fuse.js';
import type { Mutable, Trace } from './trace.js';

interface PlannedStep {
  readonly step: Step;
  readonly prepared: PreparedKernel;
  /** The placeholders that nothing needs after this step. */
  readonly expiring: readonly Storage[];
}

/** A trace, optimised and ready to run any number of times. */
export class Plan {
  /** The storage that the function closed over or uploaded. The plan holds a reference to each. */
  readonly constants: ReadonlySet<Storage>;
  readonly #trace: Trace;
  readonly #parameters: readonly Storage[];
  readonly #results: readonly Value[];
  readonly #steps: readonly PlannedStep[];

  constructor(trace: Trace, parameters: readonly Storage[], results: readonly Value[]) {
    const finals = [...trace.variables.values()].map(({ final }) => final);
    const survivors = new Set([...results, ...finals].map(({ storage }) => storage));
    const steps = fuseSteps(removeDeadSteps(trace.steps, survivors), new Set([...survivors, ...trace.stored]));

    const lastUse = new Map<Storage, Step>();
    for (const step of steps) for (const storage of [...readsOf(step), ...step.outputs]) lastUse.set(storage, step);
    this.#steps = steps.map((step) => ({
      step,
      prepared: step.outputs[0].device.prepare(step.kernel),
      expiring: [...new Set([...readsOf(step), ...step.outputs])].filter(
        (storage) => storage.trace && lastUse.get(storage) === step && !survivors.has(storage),
      ),
    }));
    this.#trace = trace;
    this.#parameters = parameters;
    this.#results = results;
    this.constants = new Set(trace.constants);
    for (const constant of this.constants) constant.retain();
  }

  /** Whether running the function now would trace to the same. */
  isCurrent(): boolean {
    if (!this.#trace.guards.every((holds) => holds())) return false;
    for (const [{ value }, { initial }] of this.#trace.variables) {
      if (value.storage.length !== initial.storage.length || !sameShape(value.strides, initial.strides)) return false;
    }
    return true;
  }

  /** Runs the steps on dense `inputs`, updates the variables, and hands the results to `take` while they are held. */
  run<Result>(inputs: readonly Storage[], take: (results: Value[]) => Result): Result {
    const { variables, freshScalars } = this.#trace;
    const bound = new Map<Storage, Storage>();
    const actual = (storage: Storage) => bound.get(storage) ?? storage;
    /** For a placeholder whose storage a variable holds too. */
    const holders = new Map<Storage, Mutable>();
    try {
      for (const [index, parameter] of this.#parameters.entries()) bound.set(parameter, inputs[index].retain());
      for (const [variable, { initial }] of variables) {
        bound.set(initial.storage, variable.value.storage.retain());
        holders.set(initial.storage, variable);
      }
      for (const scalar of freshScalars) scalar.value = scalar.draw();

      for (const { step, prepared, expiring } of this.#steps) {
        step.outputs[0].device.assertUsable();
        const outputs = step.outputs.map(({ device, dtype, length }) => new Storage(device, dtype, length));
        const base = step.base && actual(step.base);
        // A variable that still holds an expiring base is due to be replaced, so its reference does not count.
        const holder = step.base && holders.get(step.base);
        const isSpent = step.base && expiring.includes(step.base) && !step.inputs.includes(step.base);
        const reuseBase = Boolean(isSpent) && base?.references === (holder ? 2 : 1);
        execute({ ...step, inputs: step.inputs.map(actual), outputs, base }, prepared, reuseBase);

        for (const [index, output] of outputs.entries()) bound.set(step.outputs[index], output.retain());
        if (holder && reuseBase) {
          // At once, so that it has a buffer even if a later step throws.
          holder.rebind(viewOf(outputs[0], holder.value));
          holders.set(step.outputs[0], holder);
        }
        for (const storage of expiring) {
          actual(storage).release();
          bound.delete(storage);
        }
      }

      const resolve = (value: Value) => viewOf(actual(value.storage), value);
      for (const [variable, { initial, final }] of variables) if (final !== initial) variable.rebind(resolve(final));
      return take(this.#results.map(resolve));
    } finally {
      for (const storage of bound.values()) storage.release();
    }
  }

  dispose(): void {
    for (const constant of this.constants) constant.release();
  }
}
