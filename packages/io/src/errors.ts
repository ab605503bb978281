import { TensorloomError } from '@tensorloom/core';

/** A file or folder is missing, or cannot be read or written. `cause` holds the system's error, if there was one. */
export class FileError extends TensorloomError {
  override name = 'FileError';
}

/** A server refused a request, could not be reached, or kept breaking off. */
export class DownloadError extends TensorloomError {
  override name = 'DownloadError';
  /** The HTTP status of the last answer, or `undefined` if the server could not be reached. */
  readonly status: number | undefined;

  constructor(message: string, options: ErrorOptions & { status?: number } = {}) {
    super(message, options);
    this.status = options.status;
  }
}
