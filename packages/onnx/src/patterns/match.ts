// Patterns over the nodes that lead to a value.

import type { Operator } from '../definition/operator.js';
import { type Node, peek, type Value } from '../program/graph.js';

/** What a pattern can ask of the graph. */
export interface Wiring {
  /** The node that gives a value, unless its operator is one of the user's. */
  producerOf(value: Value): Node | undefined;
  /** How many nodes read a value. Being an output of the graph counts too. */
  usesOf(value: Value): number;
}

/** The values that a match has given names. */
export type Captures = Readonly<Record<string, Value | undefined>>;

/** Gives every way in which a value matches, each as the captures so far with its own. */
export type Pattern = (value: Value | undefined, captures: Captures, wiring: Wiring) => Captures[];

/** A pattern, and what replaces the last of its nodes. The others are dropped unless something else reads them. */
export interface Fusion {
  readonly name: string;
  readonly pattern: Pattern;
  replace(captures: Captures, wiring: Wiring): { operator: Operator; inputs: (Value | undefined)[] } | undefined;
}

/** Any value, or one that matches `inner`. A name that occurs twice stands for one value. */
export function named(name: string, inner?: Pattern): Pattern {
  return (value, captures, wiring) => {
    if (!value || (captures[name] ?? value) !== value) return [];
    const found = { ...captures, [name]: value };
    return inner ? inner(value, found, wiring) : [found];
  };
}

/** The first alternatives are preferred. */
export function either(...patterns: Pattern[]): Pattern {
  return (...args) => patterns.flatMap((pattern) => pattern(...args));
}

/** `inner`, with or without something around it. */
export function maybe(around: (inner: Pattern) => Pattern, inner: Pattern): Pattern {
  return either(around(inner), inner);
}

export function when(test: (value: Value, wiring: Wiring) => boolean, inner?: Pattern): Pattern {
  return (value, captures, wiring) =>
    value && test(value, wiring) ? (inner?.(value, captures, wiring) ?? [captures]) : [];
}

const COMMUTATIVE = ['Add', 'Mul'];

/** The output of such a node, whose first inputs match. */
export function op(name: string, ...inputs: Pattern[]): Pattern {
  return (value, captures, wiring) => {
    const node = value && wiring.producerOf(value);
    if (node?.op !== name) return [];
    const orders = COMMUTATIVE.includes(name) ? [node.inputs, node.inputs.toReversed()] : [node.inputs];
    return orders.flatMap((order) =>
      inputs.reduce((ways, pattern, i) => ways.flatMap((way) => pattern(order[i], way, wiring)), [captures]),
    );
  };
}

/** The number in a constant without axes. One with axes could change the shape of what it meets. */
export function scalarOf(value: Value | undefined): number | undefined {
  return value?.stored?.shape.length === 0 ? peek(value)?.[0] : undefined;
}

export const scalar = /* @__PURE__ */ when((value) => scalarOf(value) !== undefined);

/** A scalar that is `wanted`, as nearly as its type can say. */
export function constant(wanted: number): Pattern {
  return when((value) => {
    const rounding = { float16: 2 ** -11, bfloat16: 2 ** -8 }[value.type as string] ?? 2 ** -23;
    return Math.abs((scalarOf(value) ?? Number.NaN) - wanted) <= rounding * Math.abs(wanted);
  });
}
