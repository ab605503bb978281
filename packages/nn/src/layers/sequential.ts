import { ArgumentError, scope, type Tensor } from '@tensorloom/core';
import { checkEach, describe, TENSOR } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { refuseExtra } from './extra-arguments.js';

/** A step of a {@link Sequential}: a module or a function, from one tensor to another. */
export type SequentialLayer = (Module & { forward(x: Tensor): Tensor }) | ((x: Tensor) => Tensor);

/**
 * Passes its input through layers in turn. They are named by their places, as in PyTorch, or by their keys in a `Map`.
 * A function takes a place too, so it can stand in for a module of PyTorch's that has no parameters.
 *
 * @example
 * const net = new Sequential(new Linear(4, 16), relu, new Linear(16, 1)); // 0.weight, 0.bias, 2.weight, 2.bias
 */
export class Sequential extends Module {
  readonly #layers: ReadonlyMap<string, SequentialLayer>;

  constructor(...layers: SequentialLayer[] | [readonly SequentialLayer[] | ReadonlyMap<string, SequentialLayer>]) {
    super();
    const [first] = layers;
    const entries = layers.length === 1 && first instanceof Map ? [...first] : [...layers.flat().entries()];
    for (const [name, layer] of entries) {
      if (layer instanceof Module || (typeof layer === 'function' && !(layer.prototype instanceof Module))) continue;
      const found = typeof layer === 'function' ? `the class ${layer.name}` : describe(layer);
      throw new ArgumentError(`Sequential: layer ${name} must be a module or a function, but is ${found}`);
    }
    this.#layers = new Map(entries.map(([name, layer]) => [`${name}`, layer]));
  }

  /** The layers, in order. The list is frozen: to replace a layer, assign to its name, as in `net[2] = head`. */
  get layers(): SequentialLayer[] {
    return Object.freeze([...this.#current().values()]) as SequentialLayer[];
  }

  /** Frees each layer's output as soon as the next layer has used it. */
  forward(x: Tensor): Tensor;
  forward(x: Tensor, ...extra: unknown[]): Tensor {
    refuseExtra('Sequential', extra, 'To give each layer options, loop over `layers`.');
    checkEach('Sequential', TENSOR, { x });
    return scope(() => {
      let current = x.reshape(x.shape);
      for (const [name, layer] of this.#current()) {
        const input = current;
        current = scope(() => {
          const output = layer instanceof Module ? layer.forward(input) : layer(input);
          checkEach('Sequential', TENSOR, { [`the output of layer ${name}`]: output });
          // A handle of our own, since a layer may return its input, or a tensor that it keeps.
          return output.reshape(output.shape);
        });
        input.dispose();
      }
      return current;
    });
  }

  protected override members(): Iterable<[string, unknown]> {
    return new Map([...this.#layers, ...super.members()]);
  }

  /** A field with a layer's name takes its place. */
  #current(): Map<string, SequentialLayer> {
    const fields = this as unknown as Record<string, SequentialLayer>;
    const layerAt = (name: string, layer: SequentialLayer) =>
      fields[name] && Object.hasOwn(this, name) ? fields[name] : layer;
    return new Map([...this.#layers].map(([name, layer]) => [name, layerAt(name, layer)]));
  }
}
