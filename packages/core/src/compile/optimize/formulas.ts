import type { Addressing } from '../../data/layout.js';
import { type Shape, sameShape } from '../../data/shape.js';
import { Lowering } from '../../formula/lowering.js';
import { accumulator, constant, parameter, position, Term } from '../../formula/term.js';
import type { Expression } from '../../kernel/expression.js';
import type { Kernel, MapKernel, MatmulKernel, QuantizedMatmulKernel, ReduceKernel } from '../../kernel/kernel.js';
import type { Step } from '../../tensor/step.js';
import { type Storage, type Value, viewOf } from '../../tensor/storage.js';

// Fusion works on terms: it raises them from the expressions of kernels, joins them, and lowers the result.

/** A step whose kernel has expressions, and so can take on more work. */
export interface FormulaStep extends Step {
  readonly kernel: MapKernel | ReduceKernel | MatmulKernel | QuantizedMatmulKernel;
}

/** For each kind: how many loops it sums over, and how many of the first inputs it reads by itself. */
const KINDS = {
  map: { folded: 0, factors: 0 },
  reduce: { folded: 0, factors: 0 },
  matmul: { folded: 1, factors: 2 },
  quantizedMatmul: { folded: 4, factors: 3 },
};

/** One thing for each expression of a kernel. */
export interface Formulas<Item> {
  /** A reduction's prologue. */
  readonly element?: Item;
  /** What gives the output: a map's body, or an epilogue. */
  readonly result: Item;
}

export function hasFormulas(step: Step): step is FormulaStep {
  return step.kernel.kind in KINDS;
}

export function expressionsOf({ kernel }: FormulaStep): Formulas<Expression> {
  if (kernel.kind === 'map') return { result: kernel.body };
  return { element: kernel.kind === 'reduce' ? kernel.prologue : undefined, result: kernel.epilogue };
}

export function nodeCountOf(step: FormulaStep): number {
  const { element = [], result } = expressionsOf(step);
  return element.length + result.length;
}

/** The loops along which the output moves. They come first. */
export function resultLoopsOf({ kernel }: FormulaStep): Shape {
  const folded = kernel.kind === 'reduce' ? kernel.reducedAxes : KINDS[kernel.kind].folded;
  return kernel.shape.slice(0, kernel.shape.length - folded);
}

/** How many of the first inputs the kernel reads by itself, not through an expression. */
export function factorCountOf({ kernel }: FormulaStep): number {
  return KINDS[kernel.kind].factors;
}

/** The distinct things that one expression loads. Loads that are alike share a value, and so an input. */
export class Loads {
  readonly #values: Value[];
  readonly #shape: Shape;

  constructor(shape: Shape, values: readonly Value[] = []) {
    this.#shape = shape;
    this.#values = [...values];
  }

  get values(): readonly Value[] {
    return this.#values;
  }

  /** The value of a step's input, which is addressed over the same loops. */
  ofInput({ inputs, kernel }: Step, index: number): Value {
    return this.#obtain(inputs[index], kernel.inputs[index]);
  }

  without(storage: Storage): Loads {
    return new Loads(
      this.#shape,
      this.#values.filter((value) => value.storage !== storage),
    );
  }

  #obtain(storage: Storage, { strides: given, offset }: Addressing): Value {
    const strides = given.map((stride, axis) => (this.#shape[axis] > 1 ? stride : 0));
    const known = this.#values.find(
      (value) => value.storage === storage && value.offset === offset && sameShape(value.strides, strides),
    );
    if (known) return known;
    const value = viewOf(storage, { shape: this.#shape, strides, offset });
    this.#values.push(value);
    return value;
  }
}

/** The term that one of a step's expressions was lowered from. */
export function raise(expression: Expression, { kernel, scalars }: Step, input: (index: number) => Term): Term {
  const { shape, positions = [] } = kernel;
  const terms: Term[] = [];
  for (const node of expression) {
    if (node.op === 'input') terms.push(input(node.index));
    else if (node.op === 'position') terms.push(position({ shape, ...positions[node.index] }));
    else if (node.op === 'scalar') terms.push(parameter(scalars[node.index], node.type));
    else if (node.op === 'constant') terms.push(constant(Number(node.value), node.type));
    else if (node.op === 'accumulator') terms.push(accumulator(node.type));
    else {
      const args = node.args.map((arg) => terms[arg]);
      terms.push(new Term({ op: node.op }, node.type, args));
    }
  }
  return terms[terms.length - 1];
}

/** The step with other formulas, whose loads are addressed over its loops. */
export function withFormulas(step: FormulaStep, { element, result }: Formulas<Term>): FormulaStep {
  const lowering = new Lowering();
  for (let factor = 0; factor < factorCountOf(step); factor++) {
    lowering.input(step.inputs[factor], step.kernel.inputs[factor]);
  }
  const lower = (term: Term) => lowering.expression(term, (layout) => layout);
  const kernel: Kernel = {
    ...step.kernel,
    ...(element && { prologue: lower(element) }),
    ...(step.kernel.kind === 'map' ? { body: lower(result) } : { epilogue: lower(result) }),
    inputs: lowering.operands,
    positions: lowering.positions,
  };
  return { ...step, kernel, inputs: lowering.storages, scalars: lowering.scalars };
}
