/** Work keeps the thread for this long. A turn of the event loop then costs under a hundredth of that. */
const SLICE_MILLISECONDS = 5;

interface NodeProcess {
  getBuiltinModule?(name: 'timers/promises'): { scheduler: { yield(): Promise<void> } };
}

// Fake timers replace `Date` and `setImmediate`, but neither this function nor Node's scheduler. It is read for every
// step, and costs less than `performance.now`.
const { now } = Date;
const { process } = globalThis as typeof globalThis & { process?: NodeProcess };

let lastTurn = 0;
let comingTurn: Promise<void> | undefined;
let channel: MessageChannel | undefined;

/**
 * Browsers slow a timer down, most of all in a background tab, but not a message. Node empties a port's queue before it
 * goes on, so there messages would starve the timers.
 */
function laterTask(): Promise<unknown> {
  if (process?.getBuiltinModule) return process.getBuiltinModule('timers/promises').scheduler.yield();
  channel ??= new MessageChannel();
  const { port1, port2 } = channel;
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}

/** Resolves in a later task. All who wait share one, so they go on in the order in which they came. */
export function nextTurn(): Promise<void> {
  comingTurn ??= laterTask().then(() => {
    comingTurn = undefined;
    lastTurn = now();
  });
  return comingTurn;
}

/**
 * Await it between the steps of long work on this thread. Every few milliseconds it lets timers, I/O and finalizers run,
 * which a promise that is already settled never does.
 *
 * @example
 * for (const chunk of chunks) {
 *   convert(chunk);
 *   await shareThread();
 * }
 */
export function shareThread(): Promise<void> | undefined {
  // The clock may be set back.
  return Math.abs(now() - lastTurn) < SLICE_MILLISECONDS ? comingTurn : nextTurn();
}
