/**
 * A backend that computes on this thread never waits, so without a pause no timer or click could abort it.
 * A message serves where a timer would be slowed down in a background tab.
 */
export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}
