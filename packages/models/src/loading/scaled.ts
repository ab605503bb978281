import type { DType, Tensor } from '@tensorloom/core';

/** Each part of a weight with scales is stored under the weight's name, a dot, and its own. */
const PART = /^(.*)\.(codes|highCodes|scales|multipliers)$/;

/** The shape and dtype of each part of a weight. */
export type PartLayouts = Record<string, { readonly shape: readonly number[]; readonly dtype: DType }>;

/** Scales are float16 in a model of any dtype. */
export const isScales = (name: string) => name.endsWith('.scales');

/** Knows which of a checkpoint's weights have scales, as those from a GGUF file do, and when each is complete. */
export class ScaledWeights {
  /** Of those that have been complete, by name. */
  readonly layouts = new Map<string, PartLayouts>();
  /** The names of the parts of the others. */
  readonly #waiting = new Map<string, string[]>();

  constructor(names: readonly string[]) {
    const all = new Set(names);
    for (const name of names) {
      const [, weight, part] = PART.exec(name) ?? [];
      if (!all.has(`${weight}.scales`) || !all.has(`${weight}.codes`)) continue;
      this.#waiting.set(weight, [...(this.#waiting.get(weight) ?? []), part]);
    }
  }

  /** The names of the weights that are not complete yet. */
  get waiting(): string[] {
    return [...this.#waiting.keys()];
  }

  /** The weight that the tensor of this name completes, if it does. */
  completedBy(name: string, arrived: ReadonlyMap<string, Tensor>) {
    const [, weight] = PART.exec(name) ?? [];
    const names = this.#waiting.get(weight);
    if (!names?.every((part) => arrived.has(`${weight}.${part}`))) return undefined;
    const parts = names.map((part) => [part, arrived.get(`${weight}.${part}`) as Tensor] as const);
    this.#waiting.delete(weight);
    this.layouts.set(weight, Object.fromEntries(parts.map(([part, { shape, dtype }]) => [part, { shape, dtype }])));
    return { weight, parts: Object.fromEntries(parts) };
  }
}
