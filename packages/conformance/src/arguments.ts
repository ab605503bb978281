import { ArgumentError, type BackendPlugin } from '@tensorloom/core';

export function checkSeed(seed = 0): number {
  if (Number.isSafeInteger(seed)) return seed;
  throw new ArgumentError(`The seed must be an integer, not ${String(seed)}`);
}

export function isPlugin(value: unknown): value is BackendPlugin {
  const { name, start } = Object(value);
  return typeof name === 'string' && typeof start === 'function';
}

export function checkPlugin(op: string, plugin: unknown): void {
  if (isPlugin(plugin)) return;
  const hint = typeof plugin === 'function' ? '; call the function to get one, as in cpu()' : '';
  throw new ArgumentError(`${op}: expected a plugin with a name and a start function${hint}`);
}
