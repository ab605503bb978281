import { ApiError } from './errors.js';

/** Reads a request's JSON. Its bytes are counted as they come, since a chunked body states no length. */
export async function readJson(request: Request, maxBytes: number, signal: AbortSignal) {
  const requireFit = (bytes: number) => {
    if (bytes > maxBytes) throw new ApiError('request_too_large', `A request's body may have ${maxBytes} bytes.`);
  };
  requireFit(Number(request.headers.get('content-length')));
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  const write = (chunk: Uint8Array<ArrayBuffer>) => {
    size += chunk.length;
    requireFit(size);
    chunks.push(chunk);
  };
  // To cancel the body would close the connection before the client hears why.
  await request.body?.pipeTo(new WritableStream({ write }), { signal, preventCancel: true }).catch((error) => {
    throw error instanceof ApiError ? error : new ApiError('invalid_json', 'The body broke off.');
  });
  const bytes = await new Blob(chunks).arrayBuffer();
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)) as unknown;
  } catch {
    // The parser's own message would quote the prompt.
    throw new ApiError('invalid_json', 'The body must be JSON, in UTF-8.');
  }
}
