/**
 * Lets timers and clicks through in the middle of long work, and throws if one of them has aborted it. A backend that
 * computes on this thread never waits by itself. A message serves where a timer would be slowed down in a background tab.
 */
export async function pause(signal: AbortSignal | undefined): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  await new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  port1.close();
  signal?.throwIfAborted();
}
