import { listCachedModels, removeCachedModel } from '@tensorloom/io';
import { isFirstGguf } from '../gguf-parts.js';
import type { ModelSource } from '../protocol.js';
import type { Handler } from './job.js';

export function isWeights(file: string): boolean {
  return /\.(safetensors|gguf)$/i.test(file);
}

export const downloads: Handler<'downloads'> = async ({ remove }) => {
  if (remove !== undefined) await removeCachedModel(remove);
  return (await listCachedModels()).map(({ id, bytes, files }) => {
    const ggufs = files.filter(isFirstGguf).map((file) => `${id}/${file}`);
    return { id, bytes, names: files.some(isSafetensors) ? [id, ...ggufs] : ggufs };
  });
};

export async function isDownloaded({ name, gguf }: ModelSource): Promise<boolean> {
  const files = (await listCachedModels()).find(({ id }) => id === name)?.files ?? [];
  return gguf === undefined ? files.some(isSafetensors) : files.includes(gguf);
}

function isSafetensors(file: string): boolean {
  return file.endsWith('.safetensors');
}
