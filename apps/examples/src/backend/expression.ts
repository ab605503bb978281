import type { Expression, ExpressionNode, LoopNest, ScalarOp, ScalarType } from '@tensorloom/core/backend';
import { address, load } from './loops.js';

type Spelling = (a: string, b: string, c: string) => string;

const call =
  (name: string): Spelling =>
  (...args) =>
    `${name}(${args})`;
const infix =
  (operator: string): Spelling =>
  (a, b) =>
    `${a} ${operator} ${b}`;

/** This backend does not list bfloat16, so core never asks it to round to that. */
type Op = Exclude<ScalarOp, 'roundToBfloat'>;

const SPELLINGS: Record<Op, Spelling> = {
  sqrt: call('Math.sqrt'),
  exp: call('Math.exp'),
  expm1: call('Math.expm1'),
  log: call('Math.log'),
  log1p: call('Math.log1p'),
  log2: call('Math.log2'),
  sin: call('Math.sin'),
  cos: call('Math.cos'),
  tanh: call('Math.tanh'),
  erf: call('erf'),
  erfc: call('erfc'),
  floor: call('Math.floor'),
  round: call('roundToEven'),
  roundToHalf: (a) => `halfToFloat(floatToHalf(${a}))`,
  neg: (a) => `-${a}`,
  abs: call('Math.abs'),
  add: infix('+'),
  sub: infix('-'),
  mul: infix('*'),
  div: infix('/'),
  atan2: call('Math.atan2'),
  // C, unlike JavaScript, takes 1 to any power and -1 to an infinite one for 1.
  pow: (a, b) => `${a} === 1 || (${a} === -1 && Math.abs(${b}) === Infinity) ? 1 : ${a} ** ${b}`,
  minimum: call('Math.min'),
  maximum: call('Math.max'),
  floorDiv: call('floorDiv'),
  remainder: call('remainder'),
  and: infix('&'),
  or: infix('|'),
  xor: infix('^'),
  shiftLeft: infix('<<'),
  shiftRight: infix('>>'),
  equal: infix('==='),
  less: infix('<'),
  lessEqual: infix('<='),
  isNan: call('Number.isNaN'),
  where: (condition, a, b) => `${condition} ? ${a} : ${b}`,
  cast: (a) => a,
};

/** Where a result's type changes the spelling. Dividing by integer zero needs none: wrapping takes what it gives to 0. */
const TYPED_SPELLINGS: Partial<Record<ScalarType, Partial<typeof SPELLINGS>>> = {
  bool: { cast: (a) => `${a} !== 0` },
  int32: { mul: call('Math.imul'), pow: call('integerPower'), cast: (a) => `clamp(${a}, -(2 ** 31), 2 ** 31 - 1)` },
  uint32: {
    mul: call('Math.imul'),
    pow: call('integerPower'),
    shiftRight: infix('>>>'),
    cast: (a) => `clamp(${a}, 0, 2 ** 32 - 1)`,
  },
};

/** One op on named values. A float result is still a float64; an integer one is wrapped. */
export function apply(op: ScalarOp, type: ScalarType, ...args: string[]): string {
  const code = (TYPED_SPELLINGS[type]?.[op as Op] ?? SPELLINGS[op as Op])(...(args as Parameters<Spelling>));
  return type === 'float32' ? `(${code})` : `((${code}) ${type === 'uint32' ? '>>>' : '|'} 0)`;
}

/** Statements that leave the expression's value in `name`. An epilogue reads the variable `acc`. */
export function evaluate(name: string, expression: Expression, kernel: LoopNest): string {
  const nameOf = (index: number) => (index === expression.length - 1 ? name : `${name}${index}`);
  const rounded = (code: string, type: ScalarType) => (type === 'float32' ? `Math.fround(${code})` : code);
  const spell = (node: ExpressionNode): string => {
    switch (node.op) {
      case 'input':
        return load(kernel, node.index);
      case 'position':
        return address((kernel.positions ?? [])[node.index]);
      case 'scalar':
        return rounded(`scalars[${node.index}]`, node.type);
      case 'constant':
        return rounded(String(node.value), node.type);
      case 'accumulator':
        return 'acc';
      default:
        return rounded(apply(node.op, node.type, ...node.args.map(nameOf)), node.type);
    }
  };
  return expression.map((node, index) => `const ${nameOf(index)} = ${spell(node)};`).join('\n');
}
