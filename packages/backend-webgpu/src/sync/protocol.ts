import type { MessagePort } from 'node:worker_threads';
import { DeviceError, DeviceLostError, LimitError, messageOf, OutOfMemoryError } from '@tensorloom/core/backend';

/** What the worker is started with. */
export interface WorkerSetup {
  /** Replies to blocking requests go here. The others go to the parent port. */
  readonly blockingPort: MessagePort;
  /** One of `SIGNAL`, which a blocked caller waits on. */
  readonly signal: Int32Array;
}

/** It is `loading` until the worker can answer. */
export const SIGNAL = { loading: 0, waiting: 1, replied: 2, exited: 3 } as const;

/** A call of one of the service's methods. With no `replyTo` nobody waits for it. */
export interface Request {
  readonly method: string;
  readonly args: readonly unknown[];
  readonly replyTo?: number | 'blocking';
}

export interface Reply {
  readonly id: number | 'blocking';
  readonly result?: unknown;
  readonly error?: { readonly name: string; readonly message: string };
}

// An error loses its class on the way between threads.
const ERRORS: Record<string, typeof DeviceError> = { DeviceLostError, LimitError, OutOfMemoryError };

export function packError(error: unknown): Reply['error'] {
  return { name: error instanceof Error ? error.name : '', message: messageOf(error) };
}

export function unpackReply({ result, error }: Reply): unknown {
  if (error) throw new (ERRORS[error.name] ?? DeviceError)(error.message);
  return result;
}
