import type { Device } from '../device/device.js';
import { tick } from './clock.js';
import { Handle } from './handle.js';
import type { Storage, Value } from './storage.js';
import { activeTrace } from './tracing.js';
import { distinctLeaves } from './tree.js';
import { Verdict } from './verdict.js';

// Outside `compile`, a check covers what the scope around it makes or writes. With no scope, it goes to the next read.

/** Checks that have yet to meet what they cover. */
class Unclaimed {
  verdict?: Verdict;

  add(verdict: Verdict): void {
    const earlier = this.verdict;
    this.verdict = Verdict.union(earlier, verdict)?.retain();
    earlier?.release();
    if (earlier) Verdict.compact([this.verdict as Verdict]);
  }

  clear(): void {
    this.verdict?.release();
    this.verdict = undefined;
  }
}

/** One running call of a scope. */
class Frame extends Unclaimed {
  readonly start = tick();
  /** The variables that were written and the tensors that were kept, here or in the scopes inside. */
  outlasting?: Set<Handle>;
  /** Whether a read or an optimizer has acted on its checks, so that a failure is not lost. */
  isHeeded = false;
  /** In the outermost scope: what the revertible variables held before they were assigned. */
  earlier?: Map<Handle, Value>;
}

const frames: Frame[] = [];
const forNextRead = /* @__PURE__ */ new WeakMap<Device, Unclaimed>();

/** Calls `fn` as a scope that owns `owned`, and has the checks inside it cover its work. */
export function covering<Result>(fn: () => Result, owned: ReadonlySet<unknown>): Result {
  const frame = new Frame();
  let result: Result | undefined;
  frames.push(frame);
  try {
    result = fn();
    return result;
  } catch (error) {
    // The caller hears of a failure already.
    frame.isHeeded = true;
    throw error;
  } finally {
    frames.pop();
    for (const tensor of frame.outlasting ?? []) if (!tensor.isDisposed) noteWritten(tensor);
    for (const { storage } of frame.earlier?.values() ?? []) storage.release();
    if (frame.verdict) close(frame, frame.verdict, result, owned);
  }
}

/** Calls `fn` as if no scope were running: their checks do not cover its work, and its reads do not wait for them. */
export function uncovered<Result>(fn: () => Result): Result {
  const outer = frames.splice(0);
  try {
    return fn();
  } finally {
    frames.push(...outer);
  }
}

function close(frame: Frame, verdict: Verdict, result: unknown, owned: ReadonlySet<unknown>): void {
  const isMadeHere = (item: unknown): item is Handle => item instanceof Handle && item.birth >= frame.start;
  const cover = (storage: Storage) => {
    if (storage.birth >= frame.start) storage.verdict = Verdict.union(storage.verdict, verdict);
  };
  try {
    const products = [...distinctLeaves(result).filter(isMadeHere), ...(frame.outlasting ?? [])].filter(isUsable);
    if (products.length === 0 && !frame.isHeeded) enclose(verdict);
    for (const product of products) {
      // Older storage belongs to others too, whose reads must not fail.
      if (product.value.storage.birth < frame.start) product.isolate();
      cover(product.value.storage);
    }
    for (const tensor of owned) if (isMadeHere(tensor) && isUsable(tensor)) cover(tensor.value.storage);
  } finally {
    frame.clear();
  }
}

function isUsable(tensor: Handle): boolean {
  return !tensor.isDisposed && !tensor.value.storage.device.loss;
}

/** Hands some checks to the running scope, or else to the next read of each device that they ran on. */
export function enclose(verdict: Verdict): void {
  const frame = frames.at(-1);
  if (frame) {
    frame.add(verdict);
    return;
  }
  for (const device of new Set(verdict.flags.map(({ storage }) => storage.device))) {
    if (!forNextRead.has(device)) forNextRead.set(device, new Unclaimed());
    forNextRead.get(device)?.add(new Verdict(verdict.flagsOn(device)));
  }
}

/** Has the checks of the running scopes cover a variable. */
export function noteWritten(variable: Handle): void {
  const frame = frames.at(-1);
  if (!frame) return;
  frame.outlasting ??= new Set();
  frame.outlasting.add(variable);
}

/** Keeps what a variable holds for `takeEarlier`, as long as a scope runs. A value that may have failed replaces no other. */
export function rememberEarlier(variable: Handle): void {
  const [outermost] = frames;
  if (!outermost) return;
  outermost.earlier ??= new Map();
  const known = outermost.earlier.get(variable);
  if (known && variable.value.storage.verdict) return;
  variable.value.storage.retain();
  outermost.earlier.set(variable, variable.value);
  known?.storage.release();
}

/**
 * Shows `revert` each remembered value whose variable has checks behind it or over it, and forgets them all. The scopes then no
 * longer cover those variables.
 */
export function takeEarlier(revert: (variable: Handle, earlier: Value, verdict: Verdict) => void): void {
  const earlier = frames[0]?.earlier;
  for (const [variable, value] of earlier ?? []) {
    // A scope that began after the write has no bearing on it.
    const around = frames.slice(0, frames.findLastIndex(({ outlasting }) => outlasting?.has(variable)) + 1);
    if (isUsable(variable)) {
      const verdict = around.reduce((all, frame) => Verdict.union(all, frame.verdict), variable.value.storage.verdict);
      if (verdict) revert(variable, value, verdict);
    }
    for (const { outlasting } of around) outlasting?.delete(variable);
    earlier?.delete(variable);
    value.storage.release();
  }
}

/** Has the checks of the running scopes cover a tensor that they made, though they no longer own it. */
export function noteKept(tensor: Handle): void {
  if (!activeTrace() && tensor.birth >= (frames.at(-1)?.start ?? Infinity)) noteWritten(tensor);
}

/** The checks of the running scopes so far. The caller acts on them. */
export function heedScopes(): Verdict | undefined {
  let verdict: Verdict | undefined;
  for (const frame of frames) {
    if (frame.verdict) frame.isHeeded = true;
    verdict = Verdict.union(verdict, frame.verdict);
  }
  return verdict;
}

/** All that a read of `storage` has to verify. The caller releases it. */
export function claimForRead(storage: Storage): Verdict | undefined {
  const stray = forNextRead.get(storage.device);
  // A stray check comes first, since no later read will report it.
  const verdict = Verdict.union(stray?.verdict, Verdict.union(storage.verdict, heedScopes()))?.retain();
  stray?.clear();
  return verdict;
}
