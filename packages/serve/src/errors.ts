import {
  ArgumentError,
  DeviceLostError,
  DisposedError,
  FormatError,
  LimitError,
  OutOfMemoryError,
  TensorloomError,
} from '@tensorloom/core';

const STATUSES = {
  invalid_json: 400,
  invalid_value: 400,
  unsupported_parameter: 400,
  context_length_exceeded: 400,
  invalid_api_key: 401,
  host_not_allowed: 403,
  origin_not_allowed: 403,
  model_not_found: 404,
  unknown_url: 404,
  client_timeout: 408,
  request_too_large: 413,
  rate_limit_exceeded: 429,
  // Nobody hears this one, but a proxy's log shows it.
  client_closed_request: 499,
  internal_error: 500,
  unavailable: 503,
} as const;

/** What a client is told when it gets no answer, in OpenAI's shape. */
export class ApiError extends Error {
  constructor(
    readonly code: keyof typeof STATUSES,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  toJSON() {
    const { message, param, code } = this;
    const status = STATUSES[code];
    const type = status >= 500 ? 'server_error' : status === 429 ? 'rate_limit_error' : 'invalid_request_error';
    return { error: { message, type, param, code } };
  }

  toResponse(): Response {
    const status = STATUSES[this.code];
    const headers = new Headers();
    if (status === 401) headers.set('WWW-Authenticate', 'Bearer');
    if (status === 429) headers.set('Retry-After', '1');
    return Response.json(this, { status, headers });
  }
}

/** Decides whose fault an error is. The server's own are logged, and the client learns only that there was one. */
export function explain(error: unknown, log: (message: string) => void): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof LimitError) return new ApiError('context_length_exceeded', error.message);
  if (error instanceof ArgumentError || error instanceof FormatError) {
    return new ApiError('invalid_value', error.message);
  }
  log(`A request failed: ${withoutPrompt(error)}`);
  return [DeviceLostError, DisposedError, OutOfMemoryError].some((kind) => error instanceof kind)
    ? new ApiError('unavailable', "The model cannot run now. The server's log has the cause.")
    : new ApiError('internal_error', 'The server failed. Its log has the cause.');
}

/** A stranger's message may quote what it failed on, as that of `JSON.parse` does, so only its place is kept. */
function withoutPrompt(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const { name, message, stack = '' } = error;
  if (error instanceof TensorloomError) return `${name}: ${message}`;
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) && !message.includes(line));
  return [name, ...frames].join('\n');
}

/** Why a request's work ends when nobody waits for it any more. */
export function hangUp(): ApiError {
  return new ApiError('client_closed_request', 'The request has ended.');
}
