// The library's messages advise a programmer, of options and environment variables. These advise a visitor.
import { DeviceLostError, DisposedError, OutOfMemoryError } from '@tensorloom/core';
import type { DownloadError, DownloadReason } from '@tensorloom/io';
import type { ModelSource } from '../protocol.js';

/** No type marks a failed `import()`. These are the words of Chromium and Firefox, and of Safari. */
const NOT_LOADED = /dynamically imported module|Importing a module script failed/;

export function isLoadingFailure(message: string): boolean {
  return NOT_LOADED.test(message);
}

export function explain(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  if (isLoadingFailure(message))
    return 'Some of this page’s code could not be loaded. Check the connection, and reload.';
  // Only a loss frees a model that a job is using.
  if (error instanceof DeviceLostError || error instanceof DisposedError)
    return 'The device was lost during this run. Try again, on a new one.';
  if (error instanceof OutOfMemoryError)
    return 'The device ran out of memory. Try a smaller model, or smaller weights.';
  return message;
}

export function explainDownload({ reason, status }: DownloadError, source: ModelSource & { kind: 'hub' }): string {
  const { host } = new URL(source.endpoint);
  const name = `“${source.name}”`;
  const byHand = 'download it yourself and drop it here';
  const unreachable =
    `No answer came from ${host}. Check the connection and the address. ` +
    'A mirror must allow other sites to read it, with CORS headers, and so must any server that it redirects to.';
  const lacksFile = source.gguf
    ? `${name} has no file “${source.gguf}”. Check both names.`
    : `${name} is not on ${host}, or lacks a tokenizer.json or safetensors. For GGUF, add the file’s name to the model’s.`;
  const refused = `${host} has no public model ${name}. Check the name. If it is private, ${byHand}.`;
  const words: Record<DownloadReason, string> = {
    unreachable,
    offline: unreachable,
    interrupted: `The download from ${host} kept breaking off. Check the connection, and try again.`,
    changed: `${name} changed while it was being downloaded. Try again.`,
    'rate-limited': `${host} has had too many requests from here. Try again in a few minutes.`,
    'no-model': refused,
    'no-revision': `${name} has no revision “${source.revision ?? 'main'}”.`,
    'no-file': lacksFile,
    'not-found': lacksFile,
    gated: `${name} is only for those who have accepted its terms. Do that on its page, then ${byHand}.`,
    disabled: `${name} has been withdrawn from ${host}.`,
    'bad-token': refused,
    // The hub answers a stranger with a 401, whether a model is private or unknown.
    forbidden: status === 401 ? refused : `${host} refuses to send ${name}. If you have access, ${byHand}.`,
    server: `${host} answered with error ${status}. Try again later.`,
  };
  return words[reason];
}
