import type { Handler } from './job.js';
import { fromShelf } from './shelf.js';

export const task: Handler<'task'> = async ({ inputs, options }, { emit, signal }) => {
  const result = await fromShelf('pipeline').call(...inputs, { ...options, onProgress: emit, signal });
  // Features have methods, which a message cannot carry.
  return hasList(result) ? result.tolist() : result;
};

function hasList(result: unknown): result is { tolist(): unknown } {
  return 'tolist' in Object(result);
}
