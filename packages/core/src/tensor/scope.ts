import { callSynchronously, checkFunction } from '../data/arguments.js';
import { ArgumentError, DisposedError } from '../data/errors.js';
import { covering } from './coverage.js';
import { distinctLeaves } from './tree.js';

/** What a scope can own: a tensor, or the pullback of `vjp`. */
export interface Owned {
  owner?: Scope;
  dispose(): void;
}

/** The scopes whose `run` has not returned. The last is the ambient one. */
const running: Scope[] = [];

/**
 * Owns the tensors made inside its `run` calls, and frees them together. It serves async code, where `scope(fn)`
 * cannot: it is ambient only while `run` runs, so tasks that interleave never capture each other's tensors.
 */
export class Scope {
  readonly #tensors = new Set<Owned>();
  /** Those of its tensors that came after the latest `takeUnseen`. */
  #unseen?: { readonly watcher: string; readonly tensors: Set<Owned> };
  #disposed = false;

  /** Calls `fn` and returns its result. Nothing is freed until `dispose`. */
  run<Result>(fn: () => Result): Result {
    if (this.#disposed) throw new DisposedError('Scope.run: this scope was disposed');
    running.push(this);
    try {
      return covering(checkFunction('Scope.run', fn), this.#tensors);
    } finally {
      running.pop();
      // `fn` may have disposed of the scope and then made more tensors.
      if (this.#disposed) this.dispose();
    }
  }

  /** Frees every tensor that the scope still owns. */
  dispose(): void {
    this.#disposed = true;
    for (const tensor of this.#tensors) tensor.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal Its tensors. If the same `watcher` was the last to ask, only those that have come since. */
  takeUnseen(watcher: string): Owned[] {
    const unseen = this.#unseen?.watcher === watcher ? this.#unseen.tensors : this.#tensors;
    this.#unseen = { watcher, tensors: new Set() };
    return [...unseen];
  }

  /** @internal */
  owns(item: unknown): item is Owned {
    return this.#tensors.has(item as Owned);
  }

  /** @internal */
  static transfer(tensor: Owned, owner: Scope | undefined): void {
    if (tensor.owner) {
      tensor.owner.#tensors.delete(tensor);
      tensor.owner.#unseen?.tensors.delete(tensor);
    }
    if (owner) {
      owner.#tensors.add(tensor);
      owner.#unseen?.tensors.add(tensor);
    }
    tensor.owner = owner;
  }
}

/** Hands a new tensor to the ambient scope, if there is one. */
export function adopt(tensor: Owned): void {
  Scope.transfer(tensor, running.at(-1));
}

/** How many scopes are running. */
export function scopeDepth(): number {
  return running.length;
}

/** `takeUnseen` of the running scopes, but for the `depth` outermost. */
export function takeUnseenFrom(depth: number, watcher: string): Owned[] {
  return running.slice(depth).flatMap((each) => each.takeUnseen(watcher));
}

/**
 * Calls `fn` and frees the tensors that it made, except those that it returns, alone or inside arrays, plain objects
 * and Maps. Those pass to the enclosing scope. `fn` must be synchronous.
 */
export function scope<Result>(fn: () => Result): Result {
  const inner = new Scope();
  try {
    const remedy = '. For async code, use `new Scope()` and its `run`.';
    const result = inner.run(() => callSynchronously('scope', ArgumentError, fn, remedy));
    for (const leaf of distinctLeaves(result)) if (inner.owns(leaf)) adopt(leaf);
    return result;
  } finally {
    inner.dispose();
  }
}
