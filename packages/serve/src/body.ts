import { ApiError } from './errors.js';

/** Templates and schemas are walked by recursion, which a body must not be able to overflow. */
const MAX_DEPTH = 64;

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
  await forEachChunk(request.body, write, signal).catch((error) => {
    throw error instanceof ApiError ? error : new ApiError('invalid_json', 'The body broke off.');
  });
  const json = decode(await new Blob(chunks).arrayBuffer());
  if (isDeeper(json, MAX_DEPTH)) throw new ApiError('invalid_json', `The body may be nested ${MAX_DEPTH} levels deep.`);
  return json;
}

/** It never cancels the body, which would close the connection before the client hears why. Bun's `pipeTo` ignores an abort. */
async function forEachChunk<Chunk>(
  body: ReadableStream<Chunk> | null,
  use: (chunk: Chunk) => void,
  signal: AbortSignal,
) {
  if (!body) return;
  const reader = body.getReader();
  // That rejects a read that is waiting.
  const release = () => reader.releaseLock();
  signal.addEventListener('abort', release);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) use(next.value);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    signal.removeEventListener('abort', release);
    release();
  }
}

function decode(bytes: ArrayBuffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    // The parser's own message would quote the prompt.
    throw new ApiError('invalid_json', 'The body must be JSON, in UTF-8.');
  }
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((each) => isDeeper(each, levels - 1));
}
