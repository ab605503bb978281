import {
  ArgumentError,
  type GradOptions,
  type Objective,
  retraceOn,
  type Tensor,
  Variable,
  valueAndGradOf,
} from '@tensorloom/core';
import { checkOptions, describe, isFloat, isOfOtherCopy } from '@tensorloom/core/backend';
import { loadState } from './state-dict.js';

/** Kept by variable, not by module, because modules can share one. */
const frozen = new WeakSet<Variable>();

/** A compiled function that asks is traced again when the answer changes. */
export function isFrozen(parameter: Variable): boolean {
  return retraceOn(() => frozen.has(parameter));
}

/**
 * The base of layers and models. Fields that hold variables, modules or lists of them are found by name, and nest as in
 * PyTorch: `layers.0.weight`. `#private` fields are not seen.
 *
 * @example
 * class Perceptron extends Module {
 *   layers = [new Linear(4, 16), new Linear(16, 1)];
 *   forward(x) {
 *     return scope(() => this.layers[1].forward(this.layers[0].forward(x).relu()));
 *   }
 * }
 */
export abstract class Module {
  #training = true;

  /** Computes the module's output. Each module chooses its own arguments. */
  abstract forward(...inputs: never[]): unknown;

  /** Whether it is in training mode, as it is at first. A compiled function that reads this retraces when it changes. */
  get training(): boolean {
    return retraceOn(() => this.#training);
  }

  /** Sets the mode of this module and all inside it. */
  train(mode = true): this {
    for (const [, member] of this.#walk()) if (member instanceof Module) member.#training = mode;
    return this;
  }

  /** The same as `train(false)`. */
  eval(): this {
    return this.train(false);
  }

  /** Every variable by name, a shared one under each of its names. They stay the module's: do not dispose them. */
  stateDict(): Map<string, Variable> {
    const state = new Map<string, Variable>();
    for (const [name, member] of this.#walk()) if (member instanceof Variable) state.set(name, member);
    return state;
  }

  /**
   * The floating-point variables, frozen ones too, a shared one under its first name only. A compiled function that asks
   * for them retraces when one is added, removed or replaced.
   */
  parameters(): Map<string, Variable> {
    const parameters = this.#findParameters();
    retraceOn(() => isSameMap(parameters, this.#findParameters()));
    return new Map(parameters);
  }

  /** The parameters that are not frozen. A compiled function that asks for them retraces when the set changes. */
  trainableParameters(): Map<string, Variable> {
    return new Map([...this.parameters()].filter(([, parameter]) => !isFrozen(parameter)));
  }

  /**
   * Calls `fn`, and gives its loss and the gradient of each of `trainableParameters()` by name. With `hasAux`, `fn`
   * returns `[loss, extra]` and that pair is the value.
   */
  valueAndGrad<Result extends Objective>(fn: () => Result, options: GradOptions = {}): [Result, Map<string, Tensor>] {
    return valueAndGradOf(this.trainableParameters(), fn, options);
  }

  /** Takes this module's parameters out of `trainableParameters()`. */
  freeze(): this {
    for (const parameter of this.parameters().values()) frozen.add(parameter);
    return this;
  }

  /** Undoes `freeze()`. */
  unfreeze(): this {
    for (const parameter of this.parameters().values()) frozen.delete(parameter);
    return this;
  }

  /**
   * Gives each variable the value of its name in `state`, without a copy unless a float must be cast. The tensors stay
   * the caller's. Missing, unexpected and unfitting entries are one error that lists them all, and nothing changes.
   * With `strict: false` the first two kinds are allowed, and returned.
   */
  loadStateDict(
    state: ReadonlyMap<string, Tensor>,
    options: { strict?: boolean } = {},
  ): { missingKeys: string[]; unexpectedKeys: string[] } {
    const { strict = true } = checkOptions('loadStateDict', options, ['strict']);
    return loadState(this.stateDict(), state, strict, 'module');
  }

  /** Frees every variable, of the modules inside too. */
  dispose(): void {
    for (const variable of this.stateDict().values()) variable.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** The names and values in which to look for variables and modules. Override it to name them otherwise. */
  protected members(): Iterable<[string, unknown]> {
    return Object.entries(this);
  }

  #findParameters(): Map<string, Variable> {
    const parameters = new Map<string, Variable>();
    const seen = new Set<Variable>();
    for (const [name, variable] of this.stateDict()) {
      if (isFloat(variable.dtype) && !seen.has(variable)) parameters.set(name, variable);
      seen.add(variable);
    }
    return parameters;
  }

  /** This module, and the modules and variables inside it, with their dotted names. */
  #walk(): [string, Module | Variable][] {
    const found: [string, Module | Variable][] = [];
    // A field may point back to a parent.
    const ancestors = new Set<unknown>();
    const visit = (name: string, value: unknown) => {
      if (ancestors.has(value)) return;
      // It would pass for no variable, and so be neither trained nor saved.
      if (isOfOtherCopy(value)) throw new ArgumentError(`The module's field '${name}' holds ${describe(value)}`);
      if (value instanceof Module || value instanceof Variable) found.push([name, value]);
      if (!(value instanceof Module || Array.isArray(value))) return;
      ancestors.add(value);
      for (const [key, member] of value instanceof Module ? value.members() : value.entries()) {
        visit(name ? `${name}.${key}` : `${key}`, member);
      }
      ancestors.delete(value);
    };
    visit('', this);
    return found;
  }
}

function isSameMap<Key, Item>(a: ReadonlyMap<Key, Item>, b: ReadonlyMap<Key, Item>): boolean {
  return a.size === b.size && [...a].every(([key, item]) => b.get(key) === item);
}
