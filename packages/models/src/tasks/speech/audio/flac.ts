import { withRequire } from '@tensorloom/core/toolkit';
import type { CodecFrame } from 'codec-parser';
import { viewOf } from '../../files.js';
import { damaged } from './bytes.js';
import { startDecoder } from './start-decoder.js';
import { type Piece, requireLength } from './waveform.js';

const BYTES_AT_ONCE = 2 ** 16;
/** Where the first block of metadata ends. It describes the stream. */
const STREAM_INFO_END = 42;

/** The sound of a FLAC file. */
export async function* decodeFlac(bytes: Uint8Array, name: string): AsyncGenerator<Piece> {
  const { sampleRate, promised } = readStreamInfo(bytes, name);
  requireLength(promised, name);
  const sound = bytes.subarray(skipMetadata(bytes, name));
  const { default: CodecParser } = await import('codec-parser');
  const parser = new CodecParser<CodecFrame>('audio/flac', { enableFrameCRC32: false });

  let [samples, unread] = [0, sound.length];
  function* frames() {
    for (let at = 0; at < sound.length + BYTES_AT_ONCE; at += BYTES_AT_ONCE) {
      const found = at < sound.length ? parser.parseChunk(sound.subarray(at, at + BYTES_AT_ONCE)) : parser.flush();
      for (const frame of { [Symbol.iterator]: () => found }) {
        samples += frame.samples;
        unread -= frame.data.length;
        yield frame.data;
      }
    }
  }
  yield* decodeFlacFrames(frames(), sampleRate, name);
  // The parser drops frames whose checksum is wrong. A writer to a pipe never learns the length, and leaves it 0.
  if (samples < promised) throw damaged(name, `it has ${samples} of its ${promised} samples`);
  if (promised === 0 && unread > 0) throw damaged(name, `${unread} of its bytes are in no whole FLAC frame`);
}

/** The sound of whole frames, from any container. */
export async function* decodeFlacFrames(
  frames: Iterable<Uint8Array>,
  sampleRate: number,
  name: string,
): AsyncGenerator<Piece> {
  const { FLACDecoder } = await withRequire(() => import('@wasm-audio-decoders/flac'));
  const decoder = await startDecoder(() => new FLACDecoder());
  // A file without sound still has a rate.
  yield { channelData: [], sampleRate };
  for (const frame of frames) {
    const { channelData, errors } = await decoder.decodeFrames([frame]);
    if (errors.length > 0) throw damaged(name, `its FLAC frames cannot be decoded (${errors[0].message})`);
    yield { channelData, sampleRate };
  }
}

/** Reads the start of a FLAC stream, from the letters fLaC on. */
export function readStreamInfo(bytes: Uint8Array, name: string): { sampleRate: number; promised: number } {
  if (bytes.length < STREAM_INFO_END) throw damaged(name, 'its FLAC header breaks off');
  const fields = viewOf(bytes).getBigUint64(18);
  return { sampleRate: Number(fields >> 44n), promised: Number(BigInt.asUintN(36, fields)) };
}

function skipMetadata(bytes: Uint8Array, name: string): number {
  const view = viewOf(bytes);
  for (let at = 4; at + 4 <= bytes.length; ) {
    const isLast = bytes[at] & 0x80;
    at += 4 + (view.getUint32(at) & 0xffffff);
    if (isLast && at <= bytes.length) return at;
  }
  throw damaged(name, 'its FLAC metadata breaks off');
}
