import { DeviceError } from './errors.js';

// A program can end up with two copies of this package, say through versions that do not match. Each works by itself, but
// neither knows the other's tensors, devices or traces. Registered symbols are all that they share.

const MARK = /* @__PURE__ */ Symbol.for('tensorloom.copy');
const SHARED = /* @__PURE__ */ Symbol.for('tensorloom.shared');
const THIS_COPY = {};

export const ONE_COPY_ADVICE = 'keep one copy: `npm ls @tensorloom/core` shows where the other comes from';

/** Tensors and devices say which copy made them. */
export function markWithCopy(prototype: object): void {
  Object.defineProperty(prototype, MARK, { value: THIS_COPY });
}

/** Whether it is a tensor or device that another copy of core made. */
export function isOfOtherCopy(value: unknown): boolean {
  return typeof value === 'object' && value !== null && MARK in value && value[MARK] !== THIS_COPY;
}

/** The copy that last registered a backend, and the one that is inside `compile` or `grad`. */
interface Shared {
  registrar?: object;
  recorder?: object;
}

let known: Shared | undefined;

/** Made on demand, since importing the package must do nothing. */
function shared(): Shared {
  if (known) return known;
  known = (globalThis as { [SHARED]?: Shared })[SHARED] ?? {};
  Reflect.defineProperty(globalThis, SHARED, { value: known });
  return known;
}

export function noteRegistration(): void {
  shared().registrar = THIS_COPY;
}

/** The end of a message that says that this copy lacks a backend. */
export function otherCopyHint(): string {
  const { registrar = THIS_COPY } = shared();
  return registrar === THIS_COPY ? '' : ` Another copy of @tensorloom/core has a backend; ${ONE_COPY_ADVICE}.`;
}

/** Calls `fn`, in which no other copy may run ops: they would go unrecorded, and so be frozen or have no gradient. */
export function recordingAlone<Result>(fn: () => Result): Result {
  const state = shared();
  const outer = state.recorder;
  state.recorder = THIS_COPY;
  try {
    return fn();
  } finally {
    state.recorder = outer;
  }
}

export function assertNoOtherCopyRecords(): void {
  const { recorder = THIS_COPY } = shared();
  if (recorder === THIS_COPY) return;
  throw new DeviceError(`An op ran inside compile or grad from another copy of @tensorloom/core; ${ONE_COPY_ADVICE}`);
}
