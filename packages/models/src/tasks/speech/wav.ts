import { FormatError } from '@tensorloom/core';

/** One channel of sound. */
export interface Waveform {
  /** Between -1 and 1. */
  samples: Float32Array;
  /** In hertz. */
  sampleRate: number;
}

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
const REMEDY = 'convert it, for instance with `ffmpeg -i INPUT output.wav`';

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^fLaC/, 'a FLAC file'],
  [/^OggS/, 'an Ogg file (Vorbis or Opus)'],
  [/^.{4}ftyp/s, 'an MP4 or M4A file'],
  [/^.\x45\xdf\xa3/s, 'a WebM or Matroska file'],
  [/^FORM.{4}AIF/s, 'an AIFF file'],
  [/^caff/, 'a Core Audio file'],
  [/^\.snd/, 'a Sun AU file'],
  [/^#!AMR/, 'an AMR file'],
  [/^NIST_1A/, 'a NIST SPHERE file'],
  [/^riff/, 'a Wave64 file'],
  [/^RIFF.{4}AVI /s, 'an AVI file'],
  [/^0&\xb2u/, 'a Windows Media file'],
  [/^\xff[\xf0\xf1\xf8\xf9]/, 'an AAC file'],
  [/^(ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/, 'an MP3 file'],
];

/** Reads a WAV file, and averages its channels. One that breaks off in the sound gives what is there. */
export function decodeWav(bytes: Uint8Array, name: string): Waveform {
  const littleEndian = requireWav(bytes, name) !== 'RIFX';
  const chunks = findChunks(bytes, littleEndian);
  const [format, data] = [chunks.get('fmt '), chunks.get('data')];
  if (!format || !data) {
    throw new FormatError(`${name} is cut short or damaged: it has no ${format ? 'data' : 'fmt'} chunk`);
  }

  const { channels, sampleRate, width, read } = readFormat(format, littleEndian, name);
  const samples = new Float32Array(Math.floor(data.byteLength / (channels * width)));
  for (let frame = 0, at = 0; frame < samples.length; frame++) {
    let sum = 0;
    for (let channel = 0; channel < channels; channel++, at += width) sum += read(data, at, littleEndian);
    samples[frame] = sum / channels;
  }
  return { samples, sampleRate };
}

/** Gives the file's first four letters. */
function requireWav(bytes: Uint8Array, name: string): string {
  const start = letters(bytes, 0, 12);
  if (/^(RIFF|RIFX|RF64|BW64).{4}WAVE/s.test(start)) return start.slice(0, 4);
  const other = OTHER_FORMATS.find(([signature]) => signature.test(start))?.[1];
  throw new FormatError(
    `${name} is not a WAV file${other ? ` but ${other}; ${REMEDY}` : ': it has no RIFF WAVE header'}`,
  );
}

/** The body of the first chunk of each name that we use, as far as the file holds it. */
function findChunks(bytes: Uint8Array, littleEndian: boolean): Map<string, DataView> {
  const file = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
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

function letters(bytes: Uint8Array, at: number, count: number): string {
  return String.fromCharCode(...bytes.subarray(at, at + count));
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
