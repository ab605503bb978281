import { TensorloomError } from '@tensorloom/core';

/** A file or folder is missing, or cannot be read or written. `cause` holds the system's error, if there was one. */
export class FileError extends TensorloomError {
  override name = 'FileError';
}

/**
 * Why a download failed, for a program that words its own messages.
 *
 * - `unreachable`: no answer came. In a page, a server without CORS headers looks the same.
 * - `offline`: `HF_HUB_OFFLINE` forbids the request.
 * - `interrupted`: the answer kept breaking off.
 * - `changed`: the file, or the model's upload, was replaced meanwhile.
 * - `rate-limited`: a 429 that was not waited out.
 * - `no-model`, `no-revision`, `no-file`: the hub says which is missing. A private model looks like a missing one.
 * - `not-found`: a 404 that does not say.
 * - `gated`, `disabled`: the model needs its owner's consent, or the hub has withdrawn it.
 * - `bad-token`: the hub does not accept the token.
 * - `forbidden`: any other 401 or 403.
 * - `server`: any other status.
 */
export type DownloadReason =
  | 'unreachable'
  | 'offline'
  | 'interrupted'
  | 'changed'
  | 'rate-limited'
  | 'no-model'
  | 'no-revision'
  | 'no-file'
  | 'not-found'
  | 'gated'
  | 'disabled'
  | 'bad-token'
  | 'forbidden'
  | 'server';

/** A server refused a request, could not be reached, or kept breaking off. */
export class DownloadError extends TensorloomError {
  override name = 'DownloadError';
  /** The HTTP status of the last answer, or `undefined` if the server could not be reached. */
  readonly status: number | undefined;
  /** What went wrong, without the message's advice. */
  readonly reason: DownloadReason;

  constructor(message: string, options: ErrorOptions & { status?: number; reason?: DownloadReason } = {}) {
    super(message, options);
    this.status = options.status;
    this.reason = options.reason ?? reasonOf(options.status);
  }
}

function reasonOf(status: number | undefined): DownloadReason {
  if (status === undefined) return 'unreachable';
  if (status === 401 || status === 403) return 'forbidden';
  if (status === 404) return 'not-found';
  return status === 429 ? 'rate-limited' : 'server';
}

/** `fetch` only says "fetch failed"; the reason is further down. */
export function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootCause(error.cause) : error.message;
}
