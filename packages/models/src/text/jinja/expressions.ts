import { COMPARISONS, filterOf } from './filters.js';
import { attribute, percentFormat, slice, subscript } from './methods.js';
import type { Argument, Expression, Filter } from './syntax.js';
import {
  contains,
  type Dict,
  Float,
  fail,
  isDict,
  isNumber,
  isTrue,
  itemsOf,
  kindOf,
  numberOf,
  str,
  Tuple,
  type Value,
} from './values.js';

/** The variables of a block. Those of the blocks around it are its prototype's. */
export type Scope = Record<string, Value>;

export function evaluate(node: Expression, scope: Scope): Value {
  const read = (part?: Expression) => part && evaluate(part, scope);
  switch (node.type) {
    case 'Identifier':
      return scope[node.value];
    case 'StringLiteral':
    case 'IntegerLiteral':
      return node.value;
    case 'FloatLiteral':
      return new Float(node.value);
    case 'ArrayLiteral':
      return node.value.map(read);
    case 'TupleLiteral':
      return Tuple.from(node.value.map(read));
    case 'ObjectLiteral':
      return new Map(Array.from(node.value, ([key, value]) => [read(key), read(value)]));
    case 'MemberExpression': {
      const [owner, key] = [read(node.object), node.property];
      if (key.type === 'SliceExpression') return slice(owner, read(key.start), read(key.stop), read(key.step));
      return !node.computed && key.type === 'Identifier' ? attribute(owner, key.value) : subscript(owner, read(key));
    }
    case 'CallExpression':
      return call(node.callee, ...argumentsOf(node.args, scope), scope);
    case 'FilterExpression':
      return applyFilter(read(node.operand), node.filter, scope);
    case 'UnaryExpression': {
      const [sign, value] = [node.operator.value, read(node.argument)];
      return sign === 'not' ? !isTrue(value) : operate(sign, 0, value);
    }
    case 'BinaryExpression': {
      const [sign, left] = [node.operator.value, read(node.left)];
      if (sign === 'and' || sign === 'or') return isTrue(left) === (sign === 'or') ? left : read(node.right);
      return operate(sign, left, read(node.right));
    }
    case 'SelectExpression':
      return isTrue(read(node.test)) ? read(node.lhs) : undefined;
    case 'Ternary':
      return read(isTrue(read(node.condition)) ? node.trueExpr : node.falseExpr);
  }
}

export function call(callee: Expression, args: Value[], named: Dict, scope: Scope): Value {
  const target = evaluate(callee, scope);
  if (typeof target === 'function') return target(args, named);
  const name = callee.type === 'MemberExpression' ? callee.property : callee;
  return fail(`${name.type === 'Identifier' ? name.value : 'what it calls'} is ${kindOf(target)}, and not a function`);
}

export function applyFilter(operand: Value, filter: Filter, scope: Scope): Value {
  const [name, given] = filter.type === 'Identifier' ? [filter.value, []] : [filter.callee.value, filter.args];
  const [args, named] = argumentsOf(given, scope);
  return filterOf(name)([operand, ...args], named);
}

export function argumentsOf(nodes: Argument[], scope: Scope): [Value[], Dict] {
  const [args, named]: [Value[], Dict] = [[], new Map()];
  for (const node of nodes) {
    if (node.type === 'KeywordArgumentExpression') named.set(node.key.value, evaluate(node.value, scope));
    else if (node.type === 'SpreadExpression') args.push(...itemsOf(evaluate(node.argument, scope)));
    else if (node.type === 'KeywordSpreadExpression') {
      const dict = evaluate(node.argument, scope);
      for (const [key, value] of isDict(dict) ? dict : fail(`${kindOf(dict)} is not a dict`)) named.set(key, value);
    } else args.push(evaluate(node as Expression, scope));
  }
  return [args, named];
}

const divide = (a: number, b: number) => a / (b || fail('it divides by zero'));

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': divide,
  '//': (a, b) => Math.floor(divide(a, b)),
  '%': (a, b) => a - b * Math.floor(divide(a, b)),
  '**': (a, b) => a ** b,
};

function operate(sign: string, a: Value, b: Value): Value {
  if (sign in COMPARISONS) return COMPARISONS[sign](a, b);
  if (sign === 'not in') return !contains(b, a);
  if (sign === '~') return str(a) + str(b);
  if (isNumber(a) && isNumber(b)) {
    const result = ARITHMETIC[sign](numberOf(a), numberOf(b));
    return sign === '/' || a instanceof Float || b instanceof Float || result % 1 ? new Float(result) : result;
  }
  // A number passes because the parser binds `~` no tighter than `+`, so that `'a' + 1 ~ 'b'` comes here.
  if (sign === '+' && typeof a === 'string' && (typeof b === 'string' || isNumber(b))) return a + str(b);
  if (sign === '+' && Array.isArray(a) && Array.isArray(b)) return a.concat(b);
  if (sign === '%' && typeof a === 'string') return percentFormat(a, b);
  const [whole, times] = isNumber(a) ? [b, a] : [a, b];
  if (sign === '*' && typeof times === 'number') {
    if (typeof whole === 'string') return whole.repeat(Math.max(0, times));
    if (Array.isArray(whole)) return Array.from({ length: times }).flatMap(() => whole);
  }
  return fail(`${sign} does not apply to ${kindOf(a)} and ${kindOf(b)}`);
}
