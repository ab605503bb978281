import { describe } from '../../data/arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../data/errors.js';
import { formatShape, resolveAxis, sameShape } from '../../data/shape.js';
import { isTensor, type Tensor } from '../../tensor/tensor.js';
import { entriesOf, isContainer, mapLeaves } from '../../tensor/tree.js';

// Transforms work on lists of tensors, and users' functions on arrays, objects and Maps of them.

/** The tensors of a tree, in order. */
export function tensorsIn(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(tree, (leaf) => isTensor(leaf) && tensors.push(leaf));
  return tensors;
}

/** A copy of the tree with each of its tensors replaced, in that order. */
export function mapTensors<Tree>(tree: Tree, replace: (tensor: Tensor, index: number) => unknown): Tree {
  let next = 0;
  return mapLeaves(tree, (leaf) => (isTensor(leaf) ? replace(leaf, next++) : leaf)) as Tree;
}

/** A copy of the tree that holds these tensors in place of its own. */
export function withTensors<Tree>(tree: Tree, tensors: readonly unknown[]): Tree {
  return mapTensors(tree, (_, index) => tensors[index]);
}

/**
 * What `given` has in the place of each tensor of `model`, whatever the order of their keys. Each must be a tensor of the same
 * shape and dtype. Only with `allowsNull` may it, or a part around it, be `null` instead.
 */
export function counterpartsIn(name: string, given: unknown, model: unknown, allowsNull: true): (Tensor | undefined)[];
export function counterpartsIn(name: string, given: unknown, model: unknown): Tensor[];
export function counterpartsIn(name: string, given: unknown, model: unknown, allowsNull = false) {
  if (allowsNull && given === null) return tensorsIn(model).map(() => undefined);
  if (isTensor(model)) return [checkLike(name, given, model)];
  if (!isContainer(model)) {
    if (tensorsIn(given).length === 0) return [];
    throw new ArgumentError(`${name} must be ${describe(model)}, but is ${describe(given)}`);
  }
  const entries = entriesOf(model);
  const parts = new Map(isContainer(given) ? entriesOf(given) : []);
  if (!isContainer(given) || parts.size !== entries.length || !entries.every(([key]) => parts.has(key))) {
    const keys = entries.map(([key]) => describe(key)).join(', ');
    const wanted = Array.isArray(model) ? `be a list of ${entries.length}` : `have the keys ${keys}`;
    const found = Array.isArray(given) ? `a list of ${given.length}` : describe(given);
    throw new ArgumentError(`${name} must ${wanted}, but is ${found}`);
  }
  return entries.flatMap(([key, child]) =>
    counterpartsIn(`${name}[${describe(key)}]`, parts.get(key), child, allowsNull as true),
  );
}

function checkLike(name: string, given: unknown, { shape, dtype }: Tensor): Tensor {
  if (!isTensor(given)) throw new ArgumentError(`${name} must be a tensor, not ${describe(given)}`);
  if (!sameShape(given.shape, shape)) {
    throw new ShapeError(`${name} must have shape ${formatShape(shape)}, not ${formatShape(given.shape)}`);
  }
  if (given.dtype !== dtype) throw new DTypeError(`${name} must be ${dtype}, not ${given.dtype}`);
  return given;
}

/** The length that all the tensors have along their first axis. */
export function commonLength(op: string, name: string, tensors: readonly Tensor[]): number {
  if (tensors.length === 0) throw new ArgumentError(`${op}: ${name} must hold a tensor`);
  const lengths = new Set(tensors.map(({ shape }) => shape[resolveAxis(op, 0, shape)]));
  if (lengths.size === 1) return tensors[0].shape[0];
  throw new ShapeError(`${op}: ${name} must be equally long, but have lengths ${[...lengths].join(' and ')}`);
}
