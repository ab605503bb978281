import { ArgumentError } from '../errors.js';
import { isTensor, type Tensor } from '../tensor/tensor.js';
import { entriesOf, isContainer } from '../tensor/tree.js';
import { Variable } from '../tensor/variable.js';

const identities = /* @__PURE__ */ new WeakMap<object, number>();
let lastIdentity = 0;

function identityOf(object: object): number {
  const identity = identities.get(object) ?? ++lastIdentity;
  identities.set(object, identity);
  return identity;
}

/** Whether an argument is a run-time input. A variable is not: the function may write it, as if it closed over it. */
export function isInput(leaf: unknown): leaf is Tensor {
  return isTensor(leaf) && !(leaf instanceof Variable);
}

/** The run-time inputs among some arguments, in order, and a key that is equal for arguments that trace alike. */
export function signatureOf(args: unknown): { key: string; inputs: Tensor[] } {
  const inputs: Tensor[] = [];
  const entered = new Set<unknown>();
  const keyOf = (item: unknown): string => {
    if (isInput(item)) {
      inputs.push(item);
      return `${item.dtype}[${item.shape}]@${identityOf(item.device)}`;
    }
    if (!isContainer(item)) return keyOfConstant(item);
    if (entered.has(item)) throw new ArgumentError('compile: an argument contains itself');
    entered.add(item);
    const entries = entriesOf(item).map(([key, child]) => `${keyOfConstant(key)}:${keyOf(child)}`);
    entered.delete(item);
    return `${Array.isArray(item) ? 'array' : item instanceof Map ? 'map' : 'object'}{${entries}}`;
  };
  return { key: keyOf(args), inputs };
}

function keyOfConstant(item: unknown): string {
  if (typeof item === 'string') return JSON.stringify(item);
  if (typeof item === 'symbol') throw new ArgumentError('compile: an argument cannot be a symbol');
  if (Object(item) !== item) return `${typeof item} ${Object.is(item, -0) ? '-0' : item}`;
  // Typed arrays are data, and are often refilled between calls.
  if (ArrayBuffer.isView(item)) {
    return `${item.constructor.name}(${new Uint8Array(item.buffer, item.byteOffset, item.byteLength)})`;
  }
  return `#${identityOf(item as object)}`;
}
