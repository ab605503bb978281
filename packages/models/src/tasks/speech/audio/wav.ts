import { FormatError } from '@tensorloom/core';
import { letters, viewOf } from '../../files.js';
import { REMEDY } from './bytes.js';
import { BLOCK, mix, requireLength, type Waveform } from './waveform.js';

type SampleReader = (view: DataView, at: number, littleEndian: boolean) => number;

/** By format tag, then by the bytes of a sample. Fewer valid bits sit at the top of those bytes, and so read the same. */
const READERS: Record<number, Record<number, SampleReader> | undefined> = {
  1: {
    1: (view, at) => view.getUint8(at) / 2 ** 7 - 1,
    2: (view, at, little) => view.getInt16(at, little) / 2 ** 15,
    3: (view, at, little) =>
      (view.getInt16(little ? at + 1 : at, little) * 256 + view.getUint8(little ? at : at + 2)) / 2 ** 23,
    4: (view, at, little) => view.getInt32(at, little) / 2 ** 31,
  },
  3: {
    4: (view, at, little) => view.getFloat32(at, little),
    8: (view, at, little) => view.getFloat64(at, little),
  },
  6: { 1: (view, at) => expandALaw(view.getUint8(at)) / 2 ** 15 },
  7: { 1: (view, at) => expandMuLaw(view.getUint8(at)) / 2 ** 15 },
};

const USED_CHUNKS = ['fmt ', 'data', 'ds64'];
const EXTENSIBLE = 0xfffe;
const UNKNOWN_SIZE = 0xffffffff;
const CODECS: Record<number, string> = { 2: 'ADPCM', 17: 'IMA ADPCM', 49: 'GSM', 80: 'MPEG', 85: 'MP3', 255: 'AAC' };

/** Reads a WAV file, and mixes its channels. One that breaks off in the sound gives what is there. */
export function decodeWav(bytes: Uint8Array, name: string): Waveform {
  const littleEndian = letters(bytes, 0, 4) !== 'RIFX';
  const chunks = findChunks(bytes, littleEndian);
  const [format, data] = [chunks.get('fmt '), chunks.get('data')];
  if (!format || !data) {
    throw new FormatError(`${name} is cut short or damaged: it has no ${format ? 'data' : 'fmt'} chunk`);
  }

  const { channels, sampleRate, width, read } = readFormat(format, littleEndian, name);
  const length = Math.floor(data.byteLength / (channels * width));
  requireLength(length, name);
  const samples = new Float32Array(length);
  for (let start = 0; start < length; start += BLOCK) {
    const block = Array.from({ length: channels }, (_, channel) => {
      const values = new Float32Array(Math.min(BLOCK, length - start));
      for (let i = 0; i < values.length; i++) {
        values[i] = read(data, ((start + i) * channels + channel) * width, littleEndian);
      }
      return values;
    });
    samples.set(mix(block), start);
  }
  return { samples, sampleRate };
}

/** The body of the first chunk of each name that we use, as far as the file holds it. */
function findChunks(bytes: Uint8Array, littleEndian: boolean): Map<string, DataView> {
  const file = viewOf(bytes);
  const sizeAt = (at: number) => file.getUint32(at + 4, littleEndian);
  const isChunk = (at: number) =>
    at + 8 <= bytes.length && /^\w[\w ]{3}$/.test(letters(bytes, at, 4)) && at + 8 + sizeAt(at) <= bytes.length;

  const chunks = new Map<string, DataView>();
  for (let at = 12; at + 8 <= bytes.length; ) {
    const [id, body] = [letters(bytes, at, 4), at + 8];
    let size = sizeAt(at);
    if (id === 'data' && (size === UNKNOWN_SIZE || (size === 0 && !isChunk(body)))) {
      // RF64 keeps the size in a chunk of its own. A writer to a pipe never learns it, and the sound runs to the end.
      const sizes = chunks.get('ds64');
      size = (sizes && sizes.byteLength >= 16 && Number(sizes.getBigUint64(8, true))) || Number.POSITIVE_INFINITY;
    }
    size = Math.min(size, bytes.length - body);
    if (USED_CHUNKS.includes(id) && !chunks.has(id))
      chunks.set(id, new DataView(bytes.buffer, bytes.byteOffset + body, size));
    at = body + size;
    // An odd size is followed by a byte of padding, which some writers forget.
    if (size % 2 === 1 && !isChunk(at) && letters(bytes, at, 4) !== 'data') at++;
  }
  return chunks;
}

function readFormat(format: DataView, littleEndian: boolean, name: string) {
  const field = (at: number) => {
    if (at + 2 > format.byteLength) throw new FormatError(`${name} is damaged: its fmt chunk is too short`);
    return format.getUint16(at, littleEndian);
  };
  const [channels, frameBytes, bits] = [field(2), field(12), field(14)];
  const tag = field(0) === EXTENSIBLE ? field(24) : field(0);
  const width = Math.ceil(bits / 8);
  const read = READERS[tag]?.[width];
  // Writers often get the size of a frame wrong, so it is not relied on. But this one has several meanings.
  const padded = width === 3 && frameBytes === 4 * channels;
  if (channels === 0) throw new FormatError(`${name} is damaged: it has 0 channels`);
  if (!read || padded) {
    const encoding = READERS[tag]
      ? `samples of ${bits} bits${padded ? ' in 4 bytes' : ''}`
      : `${CODECS[tag] ?? `format 0x${tag.toString(16)}`} audio`;
    throw new FormatError(`${name} holds ${encoding}, which cannot be read; ${REMEDY}`);
  }
  return { channels, sampleRate: format.getUint32(4, littleEndian), width, read };
}

// G.711's two codes are tiny floats, with some bits inverted: a sign, three bits of exponent and four of mantissa.

function expandALaw(code: number): number {
  const [exponent, mantissa] = [((code ^ 0x55) >> 4) & 7, (code ^ 0x55) & 15];
  const magnitude = exponent === 0 ? mantissa * 16 + 8 : (mantissa * 8 + 132) << exponent;
  return code & 0x80 ? magnitude : -magnitude;
}

function expandMuLaw(code: number): number {
  const [exponent, mantissa] = [(~code >> 4) & 7, ~code & 15];
  const magnitude = ((mantissa * 8 + 132) << exponent) - 132;
  return code & 0x80 ? magnitude : -magnitude;
}
