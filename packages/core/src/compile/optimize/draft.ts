import { sizeOf } from '../../data/shape.js';
import { load, type Term } from '../../formula/term.js';
import type { Expression } from '../../kernel/expression.js';
import type { MapKernel } from '../../kernel/kernel.js';
import type { Step } from '../../tensor/step.js';
import type { Value } from '../../tensor/storage.js';
import {
  expressionsOf,
  type FormulaStep,
  factorCountOf,
  Loads,
  nodeCountOf,
  raise,
  resultLoopsOf,
  withFormulas,
} from './formulas.js';
import { seenThrough } from './readdress.js';
import { asIfStored, type Demands, fitsOneKernel } from './rules.js';

/** An element-wise step that fills its output. */
export interface Producer extends Step {
  readonly kernel: MapKernel;
}

/** An expression of a step, with the value of each input that it uses. */
interface Definition {
  readonly step: Step;
  readonly expression: Expression;
  readonly inputs: readonly Value[];
}

/** One of a draft's expressions. */
interface Part {
  readonly root: Definition;
  /** How often the kernel evaluates it. */
  readonly evaluations: number;
  /** What it still takes from memory. */
  loads: Loads;
}

/** A way for a draft to compute a producer's elements instead of loading them. */
export interface Inlining {
  /** In how many places, and how many elements in all. */
  readonly sites: number;
  readonly evaluations: number;
  commit(): void;
}

/** A step that is taking in its producers. Each costs only its own size, as the kernel is lowered once, at the end. */
export class Draft {
  /** Where the step stands among the others. */
  readonly place: number;
  /** The operations that it has taken on although something else computes them too. */
  repeatedCost = 0;
  readonly #step: FormulaStep;
  readonly #parts: Part[];
  readonly #inlined = new Map<Value, Definition>();
  #nodeCount: number;

  constructor(step: FormulaStep, place: number) {
    const { shape } = step.kernel;
    const partOf = (expression: Expression, evaluations: number): Part => {
      const loads = new Loads(shape);
      return { root: define(step, expression, loads), evaluations, loads };
    };
    const { element, result } = expressionsOf(step);
    this.place = place;
    this.#step = step;
    this.#parts = [partOf(result, sizeOf(resultLoopsOf(step))), ...(element ? [partOf(element, sizeOf(shape))] : [])];
    this.#nodeCount = nodeCountOf(step);
  }

  /** Nothing, if strides cannot say it or the kernel would be too large. The draft stays as it is until `commit`. */
  propose(producer: Producer): Inlining | undefined {
    const [output] = producer.outputs;
    const { shape } = this.#step.kernel;
    const definitions = new Map<Value, Definition>();
    const remaining = this.#parts.map(({ loads }) => loads.without(output));
    let evaluations = 0;
    for (const [index, part] of this.#parts.entries()) {
      for (const value of part.loads.values) {
        if (value.storage !== output) continue;
        const kernel = seenThrough(producer.kernel, shape, value);
        if (!kernel) return undefined;
        definitions.set(value, define({ ...producer, kernel }, kernel.body, remaining[index]));
        evaluations += part.evaluations;
      }
    }
    const inputCount = remaining.reduce((count, { values }) => count + values.length, factorCountOf(this.#step));
    // Each formula replaces a load. A plain copy counts too, to bound the depth.
    const nodeCount = this.#nodeCount + definitions.size * Math.max(1, producer.kernel.body.length - 1);
    if (!fitsOneKernel(this.#step, inputCount, nodeCount)) return undefined;

    const commit = () => {
      for (const [value, definition] of definitions) this.#inlined.set(value, definition);
      for (const [index, part] of this.#parts.entries()) part.loads = remaining[index];
      this.#nodeCount = nodeCount;
    };
    return { sites: definitions.size, evaluations, commit };
  }

  finish(demands: Demands): Step {
    if (this.#inlined.size === 0) return this.#step;
    const terms = new Map<Value, Term>();
    const termOf = ({ step, expression, inputs }: Definition): Term =>
      raise(expression, step, (index) => elementOf(inputs[index]));
    const elementOf = (value: Value): Term => {
      const definition = this.#inlined.get(value);
      const term =
        terms.get(value) ?? (definition ? asIfStored(termOf(definition), value.storage, demands) : load(value));
      terms.set(value, term);
      return term;
    };
    const [result, element] = this.#parts.map(({ root }) => termOf(root));
    return withFormulas(this.#step, { element, result });
  }
}

function define(step: Step, expression: Expression, loads: Loads): Definition {
  const inputs: Value[] = [];
  for (const node of expression) if (node.op === 'input') inputs[node.index] = loads.ofInput(step, node.index);
  return { step, expression, inputs };
}
