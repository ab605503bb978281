import { type Compiled, compile, DisposedError, type Tensor } from '@tensorloom/core';
import { compileQuietly, Interchangeable, unobserved } from '@tensorloom/core/toolkit';
import { KVCache, Module } from '@tensorloom/nn';
import type { LanguageModel } from '../language-model.js';
import { inputOf } from './sampler.js';

/** Feeds a choice to a model and its cache, and gives the next logits. */
export interface Step {
  (choice: Tensor): Tensor;
  dispose(): void;
}

interface KeptStep {
  readonly compiled: Compiled<[Interchangeable<KVCache>, Tensor], Tensor>;
  /** The classes and methods that the model was built from. */
  readonly code: ReadonlySet<unknown>;
}

const keptSteps = /* @__PURE__ */ new WeakMap<LanguageModel, KeptStep>();

const SHORTEST_CACHE = 256;

/** Has a model that was just loaded keep its compiled step from one `generate` to the next, until `dropStep`. */
export function keepStep(model: LanguageModel): void {
  keptSteps.set(model, {
    compiled: compileQuietly((cache, choice) => forward(model, cache.holders, choice)),
    code: codeIn(model),
  });
}

export function dropStep(model: LanguageModel): void {
  keptSteps.get(model)?.compiled.dispose();
  keptSteps.delete(model);
}

/**
 * The step for one loop, which disposes it. A user's own layer or method may read state that `compile` does not follow, and
 * that changes between loops, so a model that has any is traced anew.
 */
export function stepOf(model: LanguageModel, cache: readonly KVCache[]): Step {
  const kept = keptSteps.get(model);
  const isAsBuilt = kept && [...codeIn(model)].every((part) => kept.code.has(part));
  if (!isAsBuilt || cache.some((layer) => Object.getPrototypeOf(layer) !== KVCache.prototype)) {
    return compile((choice: Tensor) => forward(model, cache, choice));
  }
  const argument = new Interchangeable(cache);
  const step = (choice: Tensor) => {
    if (!keptSteps.has(model)) throw new DisposedError('generate: the model was disposed');
    return kept.compiled(argument, choice);
  };
  return Object.assign(step, { dispose() {} });
}

/** The length of a cache for so many positions. A kept step has a plan for each length, so it gets four to a doubling. */
export function cacheLengthFor(model: LanguageModel, positions: number): number {
  if (!keptSteps.has(model)) return positions;
  const grain = Math.max(SHORTEST_CACHE, 2 ** (Math.floor(Math.log2(positions)) - 2));
  return Math.min(Math.ceil(positions / grain) * grain, model.contextLength);
}

function forward(model: LanguageModel, cache: readonly KVCache[], choice: Tensor): Tensor {
  return model.forward(inputOf(choice), { cache, lastOnly: true });
}

/** The prototypes of all objects and functions in the fields of a model, of its modules and of their lists, with their methods. */
function codeIn(model: LanguageModel): Set<unknown> {
  const items = new Set<object>([model]);
  for (const item of items) {
    if (!(item instanceof Module || Array.isArray(item))) continue;
    for (const field of Object.values(unobserved(item))) if (Object(field) === field) items.add(field);
  }
  const prototypes = new Set<object>([...items].map(Object.getPrototypeOf));
  for (const prototype of prototypes) if (prototype instanceof Module) prototypes.add(Object.getPrototypeOf(prototype));
  const members = [...prototypes].flatMap((prototype) =>
    Object.values(Object.getOwnPropertyDescriptors(prototype ?? {})),
  );
  return new Set([...prototypes, ...members.map(({ value, get }) => value ?? get)]);
}
