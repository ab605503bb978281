import type { Expression } from './expression.js';
import type { FormulaName, Kernel } from './kernel.js';
import { mergeLoops } from './loops.js';
import { PRIMITIVES } from './primitives.js';

/** What a kind of kernel is. Merging loops, caching, printing, fusing and `vmap` read this, and have no case for any kind. */
export interface Kind<Some extends Kernel = Kernel> {
  readonly name: Some['kind'];
  /** What its last loops are for. Any loops before them are a batch, and merge where their strides allow. */
  readonly loops: readonly string[];
  /** The names of its operands and scalars, in order. A `?` after one makes it a feature, which may be absent. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly scalars?: readonly string[];
  /** The fields that are a feature when they are set. Text names its feature itself, unless it is `'none'`. */
  readonly options?: readonly string[];
  /** The formulas that it always has. Any other is a feature, but for the epilogue of a bare product. */
  readonly formulas?: readonly FormulaName[];
  readonly isProduct?: boolean;
  /** The formulas that it cannot have, as where an operand is not simply read or written at each step. */
  readonly excludes?: readonly FormulaName[];
  /** In place of merging the batch. */
  merge?(kernel: Some): Some;
  /**
   * Its rule for `vmap`, if it can have no batch. These are the loops that may run over the examples too, the best first, each with
   * the inputs that all examples must then share.
   */
  readonly folds?: Readonly<Record<string, readonly string[]>>;
  /** A loop that it sums over. If only the sum over the examples is wanted, that loop runs over them too. */
  readonly sums?: string;
  /** Whether a formula that was fused into `before` would slow its own work down. */
  isSlowedBy?(before: Some, after: Some): boolean;
  /** Its own work, as `explain` shows it. By default that is a call of its name. */
  print?(kernel: Some, args: readonly string[]): string;
}

const kinds = new Map<string, Kind>();

/** Makes a kind known. A fused op does so beside its decomposition, so a bundle has only the kinds that it uses. */
export function defineKind<Some extends Kernel>(kind: Kind<Some>): Kind<Some> {
  kinds.set(kind.name, kind as Kind);
  return kind;
}

export function kindOf(kernel: Kernel): Kind {
  return kinds.get(kernel.kind) ?? (PRIMITIVES[kernel.kind as keyof typeof PRIMITIVES] as Kind);
}

/** Whether every backend runs the kind, at least in its plain form. */
export function isPrimitive(kernel: Kernel): boolean {
  return kernel.kind in PRIMITIVES;
}

/** The kernel with as few loops as its kind allows. Backends only ever see this form. */
export function simplify<Some extends Kernel>(kernel: Some): Some {
  const { merge, loops } = kindOf(kernel);
  return merge ? (merge(kernel) as Some) : mergeLoops(kernel, 0, kernel.shape.length - loops.length);
}

const FORMULA_NAMES = ['prologue', 'body', 'epilogue'] as const;

/** The formulas that a kernel has, in the order in which it evaluates them. */
export function formulasOf(kernel: Kernel): [FormulaName, Expression][] {
  const formulas: [FormulaName, Expression][] = [];
  for (const name of FORMULA_NAMES) {
    const expression = (kernel as Partial<Record<FormulaName, Expression>>)[name];
    if (expression) formulas.push([name, expression]);
  }
  return formulas;
}

/** All that a kernel has beyond its kind's plain form. A backend meets it only if it has named each of these. */
export function featuresOf(kernel: Kernel): string[] {
  const { inputs, outputs, scalars = [], options = [], formulas = [], isProduct } = kindOf(kernel);
  const optional = [...inputs, ...outputs, ...scalars];
  const operandNames = [...kernel.inputs, ...kernel.outputs].map(({ name }) => name);
  const names = [...operandNames, ...('scalarNames' in kernel ? kernel.scalarNames : [])];
  const settings = options.map((option) => [option, Reflect.get(kernel, option) as unknown] as const);
  const isBare = (name: FormulaName, { length }: Expression) => isProduct && name === 'epilogue' && length === 1;
  return [
    ...names.filter((name): name is string => optional.includes(`${name}?`)),
    ...settings.flatMap(([option, value]) =>
      !value || value === 'none' ? [] : typeof value === 'string' ? value : option,
    ),
    ...formulasOf(kernel).flatMap(([name, formula]) => (formulas.includes(name) || isBare(name, formula) ? [] : name)),
    ...(kernel.sideOutputs?.length ? ['sideOutputs'] : []),
  ];
}
