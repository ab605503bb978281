import { FormatError } from '@tensorloom/core';
import { letters } from '../../files.js';
import { damaged, dropEndTags, REMEDY, skipId3 } from './bytes.js';
import { decodeFlac } from './flac.js';
import { decodeMp3, isMp3 } from './mp3.js';
import { decodeOgg } from './ogg.js';
import { decodeWav } from './wav.js';
import { gather, type Piece, type Waveform } from './waveform.js';

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^.{4}ftyp/s, 'an MP4 or M4A file'],
  [/^.\x45\xdf\xa3/s, 'a WebM or Matroska file'],
  [/^FORM.{4}AIF/s, 'an AIFF file'],
  [/^caff/, 'a Core Audio file'],
  [/^\.snd/, 'a Sun AU file'],
  [/^#!AMR/, 'an AMR file'],
  [/^NIST_1A/, 'a NIST SPHERE file'],
  [/^riff/, 'a Wave64 file'],
  [/^RIFF.{4}AVI /s, 'an AVI file'],
  [/^FLV/, 'a Flash video'],
  [/^0&\xb2u/, 'a Windows Media file'],
  [/^\xff[\xf0\xf1\xf8\xf9]/, 'an AAC file'],
  [/^\xff[\xf4\xf5\xfc\xfd]/, 'an MP2 file'],
];

/** Tells a file's format by its bytes, whatever its name, and gives its sound as one channel. */
export async function decodeFile(file: Uint8Array, name: string, signal?: AbortSignal): Promise<Waveform> {
  const bytes = file.subarray(skipId3(file, 0));
  if (bytes.length === 0) throw damaged(name, 'it ends with its ID3 tag');
  const start = letters(bytes, 0, 12);
  const collect = (pieces: AsyncIterable<Piece>) => gather(blamingFile(pieces, name), name, signal);
  if (/^(RIFF|RIFX|RF64|BW64).{4}WAVE/s.test(start)) return decodeWav(bytes, name);
  if (start.startsWith('OggS')) return collect(decodeOgg(bytes, name));
  if (start.startsWith('fLaC')) return collect(decodeFlac(dropEndTags(bytes), name));

  const other = OTHER_FORMATS.find(([signature]) => signature.test(start))?.[1];
  // Another container may hold MP3 frames, so this test comes last.
  if (!other && isMp3(bytes)) return collect(decodeMp3(dropEndTags(bytes), name));
  throw new FormatError(`${name} is not a WAV, MP3, FLAC or Ogg file${other ? ` but ${other}` : ''}; ${REMEDY}`);
}

/** A decoder trusts its input, so a damaged header may show only as a crash. A failure to load one is not the file's fault. */
async function* blamingFile(pieces: AsyncIterable<Piece>, name: string): AsyncGenerator<Piece> {
  try {
    yield* pieces;
  } catch (error) {
    const isCrash =
      error instanceof RangeError || error instanceof ReferenceError || error instanceof WebAssembly.RuntimeError;
    throw isCrash ? damaged(name, `its decoder failed (${error.message})`, error) : error;
  }
}
