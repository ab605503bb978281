/** Work keeps the thread for this long. A turn of the event loop then costs about a hundredth of that. */
const SLICE_MILLISECONDS = 8;

interface Scheduler {
  yield(): Promise<void>;
}

interface NodeProcess {
  getBuiltinModule?(name: 'timers/promises'): { scheduler: Scheduler };
}

// Fake timers replace `Date` and `setImmediate`, but neither this function nor Node's scheduler. It is read for every
// step, and costs less than `performance.now`.
const { now } = Date;
const { process } = globalThis as typeof globalThis & { process?: NodeProcess };

let lastTurn = 0;
let comingTurn: Promise<void> | undefined;
let scheduler: Scheduler | undefined;
let channel: MessageChannel | undefined;

/**
 * Browsers slow a timer down, most of all in a background tab, but not a message. Node empties a port's queue before it
 * goes on, so there messages would starve the timers.
 */
function laterTask(): Promise<unknown> {
  scheduler ??= process?.getBuiltinModule?.('timers/promises').scheduler;
  if (scheduler) return scheduler.yield();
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
 */
export function shareThread(): Promise<void> | undefined {
  // The clock may be set back.
  return Math.abs(now() - lastTurn) < SLICE_MILLISECONDS ? comingTurn : nextTurn();
}
