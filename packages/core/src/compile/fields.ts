import { isTensor, type Tensor } from '../tensor/tensor.js';
import { distinctLeaves } from '../tensor/tree.js';
import { Variable } from '../tensor/variable.js';
import type { Guard, Trace } from './trace.js';

// An instance of a class cannot be copied with stand-ins inside, so a trace takes its tensors for constants. It must
// then not outlive them: each link from the argument to a tensor that the trace used gets a guard.

interface Link {
  readonly holder: object;
  readonly key: unknown;
}

/** Guards that break when a tensor is replaced inside an argument that counts by identity. */
export function fieldGuards(args: readonly unknown[], trace: Trace): Guard[] {
  const linksTo = linksWithin(distinctLeaves(args));
  const needed = new Set([...linksTo.keys()].filter((item) => isTensor(item) && isUsed(item, trace)));
  const guards: Guard[] = [];
  // The set grows as it is walked, up to the arguments.
  for (const item of needed) {
    for (const link of linksTo.get(item) ?? []) {
      needed.add(link.holder);
      guards.push({
        holds: () => follow(link) === item,
        subject: 'a tensor inside an argument that is an instance of a class',
        remedy: 'Pass it by itself, or in a plain object, an array or a Map.',
      });
    }
  }
  return guards;
}

/** Every object that can be reached from the roots, and the links that lead to it. */
function linksWithin(roots: readonly unknown[]): Map<object, Link[]> {
  const linksTo = new Map(roots.filter(isObject).map((root) => [root, [] as Link[]]));
  for (const holder of linksTo.keys()) {
    for (const key of keysOf(holder)) {
      const child = follow({ holder, key });
      if (!isObject(child)) continue;
      if (!linksTo.has(child)) linksTo.set(child, []);
      linksTo.get(child)?.push({ holder, key });
    }
  }
  return linksTo;
}

function isObject(item: unknown): item is object {
  return typeof item === 'object' && item !== null;
}

function keysOf(holder: object): Iterable<unknown> {
  if (isTensor(holder) || ArrayBuffer.isView(holder)) return [];
  return holder instanceof Map || holder instanceof Set ? holder.keys() : Object.keys(holder);
}

/** It calls no getter, which might make tensors or throw. */
function follow({ holder, key }: Link): unknown {
  if (holder instanceof Map) return holder.get(key);
  if (holder instanceof Set) return holder.has(key) ? key : undefined;
  return Object.getOwnPropertyDescriptor(holder, key as string)?.value;
}

function isUsed(tensor: Tensor, { constants, variables }: Trace): boolean {
  return tensor instanceof Variable ? variables.has(tensor) : tensor.isViewOfAny(constants);
}
