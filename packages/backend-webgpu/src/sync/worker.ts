import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { packError, type Reply, type Request, SIGNAL, type WorkerSetup } from './protocol.js';
import { createService } from './service.js';

const { blockingPort, signal } = workerData as WorkerSetup;
const port = parentPort as MessagePort;

function wake(state: number): void {
  Atomics.store(signal, 0, state);
  Atomics.notify(signal, 0);
}

// A blocked caller cannot hear the worker's events, and would otherwise wait for ever.
process.on('exit', () => wake(SIGNAL.exited));

const service = createService() as Record<string, (...args: never[]) => unknown>;

function send(reply: Reply): void {
  const transfer = reply.result instanceof Uint8Array ? [reply.result.buffer as ArrayBuffer] : [];
  (reply.id === 'blocking' ? blockingPort : port).postMessage(reply, transfer);
  if (reply.id === 'blocking') wake(SIGNAL.replied);
}

function serve(requests: readonly Request[]): void {
  for (const { method, args, replyTo: id } of requests) {
    const call = () => service[method](...(args as never[]));
    // If a call that nobody waits for throws, the worker ends, and the device counts as lost.
    if (id === undefined) call();
    else {
      (async () => call())().then(
        (result) => send({ id, result }),
        (error) => send({ id, error: packError(error) }),
      );
    }
  }
}

// If the process has begun to exit meanwhile, Dawn must not start.
if (Atomics.compareExchange(signal, 0, SIGNAL.loading, SIGNAL.waiting) === SIGNAL.loading) port.on('message', serve);
