import { ArgumentError } from '../data/errors.js';

/** Arrays, plain objects and Maps: the containers that scopes, `compile` and `grad` look inside. */
type Container = unknown[] | Map<unknown, unknown> | Record<string, unknown>;

export function isContainer(value: unknown): value is Container {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return Array.isArray(value) || value instanceof Map || prototype === Object.prototype || prototype === null;
}

export function entriesOf(container: Container): [key: unknown, child: unknown][] {
  return Array.isArray(container) || container instanceof Map ? [...container.entries()] : Object.entries(container);
}

/** Everything inside `tree` that is not a container, in order. A container is entered once, so cycles do no harm. */
export function distinctLeaves(tree: unknown): unknown[] {
  if (!isContainer(tree)) return [tree];
  const leaves: unknown[] = [];
  const entered = new Set<unknown>();
  // A linked list may be too deep for recursion.
  for (const pending: unknown[] = [tree]; pending.length > 0; ) {
    const item = pending.pop();
    if (!isContainer(item)) leaves.push(item);
    else if (!entered.has(item)) {
      entered.add(item);
      for (const [, child] of entriesOf(item).reverse()) pending.push(child);
    }
  }
  return leaves;
}

/** Where a recursive walk gives up. */
export const MAX_DEPTH = 500;

/** A copy of `tree` with each leaf replaced. */
export function mapLeaves(tree: unknown, replace: (leaf: unknown) => unknown, depth = 0): unknown {
  if (!isContainer(tree)) return replace(tree);
  if (depth > MAX_DEPTH)
    throw new ArgumentError(`A structure of tensors contains itself, or nests over ${MAX_DEPTH} deep`);
  if (Array.isArray(tree)) {
    const copy = tree.map((child) => mapLeaves(child, replace, depth + 1));
    // The copy of a subclass may be a plain list, which lacks its methods.
    return copy.constructor !== tree.constructor && copy.every((child, index) => child === tree[index]) ? tree : copy;
  }
  const entries = entriesOf(tree).map(([key, child]) => [key, mapLeaves(child, replace, depth + 1)] as const);
  return tree instanceof Map ? new Map(entries) : Object.fromEntries(entries);
}
