import { damaged, viewOf } from './bytes.js';
import { type Piece, requireLength } from './waveform.js';

/** A few bytes can stand for a second of silence, so the decoder gets little at a time. */
const BYTES_AT_ONCE = 2 ** 12;
/** Where the first block of metadata ends. It describes the stream. */
const STREAM_INFO_END = 42;

/** The sound of a FLAC file. */
export async function* decodeFlac(bytes: Uint8Array, name: string): AsyncGenerator<Piece> {
  const { sampleRate, promised } = readStreamInfo(bytes, name);
  requireLength(promised, name);
  const frames = bytes.subarray(skipMetadata(bytes, name));
  const { FLACDecoder } = await import('@wasm-audio-decoders/flac');
  const decoder = new FLACDecoder();
  await decoder.ready;

  let samples = 0;
  for (let at = 0; at < frames.length + BYTES_AT_ONCE && frames.length > 0; at += BYTES_AT_ONCE) {
    const part = frames.subarray(at, at + BYTES_AT_ONCE);
    const { channelData, samplesDecoded, errors } = await (part.length > 0 ? decoder.decode(part) : decoder.flush());
    if (errors.length > 0) throw damaged(name, `its FLAC frames cannot be decoded (${errors[0].message})`);
    samples += samplesDecoded;
    yield { channelData, sampleRate };
  }
  // The decoder drops a frame whose checksum is wrong. A writer to a pipe never learns the length, and leaves it 0.
  if (samples < promised) throw damaged(name, `it has ${samples} of its ${promised} samples`);
  if (samples === 0 && frames.length > 0) throw damaged(name, 'it has no whole FLAC frame');
  yield { channelData: [], sampleRate };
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
