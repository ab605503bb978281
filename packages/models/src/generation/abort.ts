/** What a user's callback gave. If that is a promise, an abort ends the wait for it. */
export async function untilAborted<Result>(given: Result, signal: AbortSignal | undefined): Promise<Awaited<Result>> {
  if (!signal || !(given instanceof Promise)) return await given;
  let stop = () => {};
  const aborted = new Promise<never>((_, reject) => {
    stop = () => reject(signal.reason);
  });
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  try {
    return await Promise.race([given, aborted]);
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
