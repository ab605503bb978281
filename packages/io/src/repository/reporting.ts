import type { Progress } from '../byte-stream.js';
import type { Download } from '../download.js';

/** The chunks of a download from `start` on, with a report after each. */
export async function* reporting(
  { chunksFrom, announcedSize }: Download,
  start: number,
  file: string,
  onProgress: ((progress: Progress) => void) | undefined,
): AsyncGenerator<Uint8Array> {
  let loaded = start;
  let total = announcedSize;
  onProgress?.({ file, loaded, total });
  for await (const chunk of chunksFrom(start)) {
    yield chunk;
    loaded += chunk.length;
    if (total !== undefined && loaded > total) total = undefined;
    onProgress?.({ file, loaded, total });
  }
  if (total !== loaded) onProgress?.({ file, loaded, total: loaded });
}
