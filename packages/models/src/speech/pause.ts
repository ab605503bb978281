/** Lets timers and clicks through in the middle of long work, and throws if one of them has aborted it. */
export async function pause(signal: AbortSignal | undefined): Promise<void> {
  // A timer would be slowed down in a background tab.
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  await new Promise((resolve) => {
    port1.onmessage = resolve;
  });
  port1.close();
  signal?.throwIfAborted();
}
