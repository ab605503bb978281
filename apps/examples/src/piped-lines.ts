import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { CommandError } from './errors.js';

/** The lines of stdin as they come, trimmed, and without the blank ones. */
export async function* readLines(): AsyncGenerator<string> {
  const input = Readable.from(decode(process.stdin));
  let number = 0;
  try {
    for await (const line of createInterface({ input })) {
      number++;
      if (/[\0\uFFFD]/.test(line)) throw new CommandError(`Line ${number} of stdin is not UTF-8 text.`);
      if (line.trim()) yield line.trim();
    }
  } finally {
    // A pipe that is still open would keep the program from ending. Its reader goes first, or would take that for a fault.
    input.destroy();
    process.stdin.destroy();
  }
}

async function* decode(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    yield decoder.decode(chunk, { stream: true });
  }
  if (decoder) yield decoder.decode();
}
