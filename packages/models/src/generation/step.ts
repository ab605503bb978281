import { type Compiled, compile, scope, type Tensor } from '@tensorloom/core';
import { compileQuietly, Interchangeable, unobserved } from '@tensorloom/core/toolkit';
import { KVCache, Module } from '@tensorloom/nn';
import type { ForwardOptions, LanguageModel } from '../model/language-model.js';
import { inputOf } from './sampler.js';

/** Feeds a choice to a model and its cache, and gives the next logits. */
export interface Step {
  (choice: Tensor): Tensor;
  dispose(): void;
}

interface KeptStep {
  readonly compiled: Compiled<[Interchangeable<KVCache>, Tensor], Tensor>;
  /** Those of the modules that the model was built from. */
  readonly prototypes: ReadonlySet<unknown>;
}

const keptSteps = /* @__PURE__ */ new WeakMap<LanguageModel, KeptStep>();

/** Whether a plain step is running, and has not passed into a kept one. */
let isInPlainStep = false;

const SHORTEST_CACHE = 256;

/** Has a model that was just loaded keep its compiled step from one `generate` to the next, until `dropStep`. */
export function keepStep(model: LanguageModel): void {
  keptSteps.set(model, {
    compiled: compileQuietly((cache, choice) => forward(model, cache.holders, choice)),
    prototypes: prototypesIn(model),
  });
}

export function dropStep(model: LanguageModel): void {
  keptSteps.get(model)?.compiled.dispose();
  keptSteps.delete(model);
}

/** Whether the model came from `loadModel`, and has no layer or method of a user's own. */
export function isAsBuilt(model: LanguageModel): boolean {
  const kept = keptSteps.get(model);
  return kept !== undefined && [...prototypesIn(model)].every((prototype) => kept.prototypes.has(prototype));
}

/** A step that calls `forward` for every token, and so freezes none of its state. */
export function plainStep(model: LanguageModel, cache: readonly KVCache[]): Step {
  return Object.assign((choice: Tensor) => asPlainStep(true, () => forward(model, cache, choice)), { dispose() {} });
}

/** The logits from a model's kept step, if a wrapper's plain step asks it for just that. So only the wrapper goes uncompiled. */
export function forwardInKeptStep(model: LanguageModel, ids: Tensor, options: ForwardOptions): Tensor | undefined {
  if (!isInPlainStep) return undefined;
  const { cache, lastOnly, ...others } = options;
  if (!cache || ids.size !== 1 || Object.values(others).some(Boolean)) return undefined;
  if (!isAsBuilt(model) || hasOwnLayer(cache)) return undefined;
  return asPlainStep(false, () => scope(() => stepOf(model, cache, true)(ids.reshape([1]).broadcastTo([2]))));
}

function asPlainStep(isPlain: boolean, run: () => Tensor): Tensor {
  const before = isInPlainStep;
  isInPlainStep = isPlain;
  try {
    return run();
  } finally {
    isInPlainStep = before;
  }
}

function hasOwnLayer(cache: readonly KVCache[]): boolean {
  return cache.some((layer) => Object.getPrototypeOf(layer) !== KVCache.prototype);
}

/**
 * The compiled step for one loop, which disposes it. A user's own layer or method may read state that `compile` does not follow, and
 * that changes between loops, so a model that has any is traced anew.
 */
export function stepOf(model: LanguageModel, cache: readonly KVCache[], asBuilt: boolean): Step {
  const kept = asBuilt && keptSteps.get(model);
  if (!kept || hasOwnLayer(cache)) {
    return compile((choice: Tensor) => forward(model, cache, choice));
  }
  const argument = new Interchangeable(cache);
  return Object.assign((choice: Tensor) => kept.compiled(argument, choice), { dispose() {} });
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

/** The prototypes of all objects and functions in the fields of a model, of its modules, and of their lists and plain objects. */
function prototypesIn(model: LanguageModel): Set<unknown> {
  const items = new Set<object>([model]);
  for (const item of items) {
    if (!(item instanceof Module || Array.isArray(item) || Object.getPrototypeOf(item) === Object.prototype)) continue;
    for (const field of Object.values(unobserved(item))) if (Object(field) === field) items.add(field);
  }
  return new Set([...items].map(Object.getPrototypeOf));
}
