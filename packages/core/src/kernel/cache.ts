import { BoundedCache } from '../data/bounded-cache.js';
import type { Expression } from './expression.js';
import type { Kernel, Operand } from './kernel.js';

const CAPACITY = 2048;
const SHORTCUT_BITS = 11;

/**
 * Remembers what `create` gave for each kernel. The key is the kernel's JSON, but writing that costs more than the rest
 * of a small op. So a hash first leads to a recent kernel, which serves if all of its data is equal.
 */
export class KernelCache<Key extends Kernel, Item> {
  readonly #items = new BoundedCache<string, Item>(CAPACITY);
  readonly #shortcuts = new Array<{ readonly kernel: Key; readonly item: Item } | undefined>(2 ** SHORTCUT_BITS);
  #latest?: { readonly kernel: Key; readonly item: Item };
  readonly #create: (kernel: Key) => Item;

  constructor(create: (kernel: Key) => Item) {
    this.#create = create;
  }

  obtain(kernel: Key): Item {
    // An op asks whether its kernel is supported, and then for its program.
    if (kernel === this.#latest?.kernel) return this.#latest.item;
    // Its code need not be plain data.
    if (kernel.kind === 'custom') return this.#obtainByJson(kernel);
    const place = hashOf(kernel) >>> (32 - SHORTCUT_BITS);
    const recent = this.#shortcuts[place];
    const isKnown = recent !== undefined && sameData(recent.kernel, kernel);
    this.#latest = { kernel, item: isKnown ? recent.item : this.#obtainByJson(kernel) };
    if (!isKnown) this.#shortcuts[place] = this.#latest;
    return this.#latest.item;
  }

  clear(): void {
    this.#items.clear();
    this.#latest = undefined;
    this.#shortcuts.fill(undefined);
  }

  #obtainByJson(kernel: Key): Item {
    return this.#items.obtain(JSON.stringify(kernel), () => this.#create(kernel));
  }
}

/** Covers what usually tells kernels apart. What it leaves out can only cost time. */
function hashOf(kernel: Kernel): number {
  let hash = mixNumbers(mixWord(0, kernel.kind), kernel.shape);
  hash = mixOperands(mixOperands(hash, kernel.inputs), kernel.outputs);
  if ('reduction' in kernel) hash = mixWord(hash, kernel.reduction);
  if ('body' in kernel) hash = mixOps(hash, kernel.body);
  if (kernel.prologue) hash = mixOps(hash, kernel.prologue);
  return kernel.epilogue ? mixOps(hash, kernel.epilogue) : hash;
}

function mix(hash: number, number: number): number {
  return Math.imul((hash ^ (hash >>> 15)) + number, 0x9e3779b1);
}

function mixWord(hash: number, word: string): number {
  return mix(hash, (word.length << 16) + (word.charCodeAt(0) << 8) + word.charCodeAt(word.length - 1));
}

function mixNumbers(hash: number, numbers: readonly number[]): number {
  for (let i = 0; i < numbers.length; i++) hash = mix(hash, numbers[i]);
  return hash;
}

function mixOperands(hash: number, operands: readonly Operand[]): number {
  for (const { dtype, strides, offset } of operands) hash = mixNumbers(mix(mixWord(hash, dtype), offset), strides);
  return hash;
}

function mixOps(hash: number, expression: Expression): number {
  for (const { op } of expression) hash = mixWord(hash, op);
  return hash;
}

function sameData(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  if (Array.isArray(a)) return Array.isArray(b) && sameItems(a, b);
  return sameFields(a as Record<string, unknown>, b as Record<string, unknown>);
}

function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i] && !sameData(a[i], b[i])) return false;
  return true;
}

function sameFields(a: Record<string, unknown>, b: Record<string, unknown>): boolean {
  let unmatched = 0;
  for (const key in a) {
    const mine = a[key];
    const theirs = b[key];
    if (mine === undefined || (mine !== theirs && !sameData(mine, theirs))) return false;
    unmatched++;
  }
  for (const _ in b) unmatched--;
  return unmatched === 0;
}
