import { nextTask } from '../next-task.js';

/** Lets timers and clicks through in the middle of long work, and throws if one of them has aborted it. */
export async function pause(signal: AbortSignal | undefined): Promise<void> {
  await nextTask();
  signal?.throwIfAborted();
}
