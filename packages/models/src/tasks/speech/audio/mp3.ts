import { withRequire } from '@tensorloom/core/toolkit';
import { letters, viewOf } from '../../files.js';
import { damaged, skipId3 } from './bytes.js';
import { startDecoder } from './start-decoder.js';
import { type Piece, requireLength } from './waveform.js';

// The decoder passes over damage without a word, and every later time would then be wrong. So the frames are found here first.

/** In kbit/s, by their index in a header. */
const MPEG1_BITRATES = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_BITRATES = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const MPEG1_RATES = [44100, 48000, 32000];
/** By version: MPEG 2.5, none, MPEG 2 and MPEG 1. */
const RATE_DIVISORS = [4, 0, 2, 1];
/** Other bytes often look like one header, and hardly ever like this many in a row. */
const CONVINCING_FRAMES = 4;
const BYTES_AT_ONCE = 2 ** 15;

interface Frame {
  size: number;
  samples: number;
  sampleRate: number;
  /** Where an encoder's note would start, if this frame held one in place of sound. */
  noteAt: number;
}

/** The frames of one encoding. Files that were joined have several, each with a delay of its own. */
interface Run {
  start: number;
  end: number;
  frames: number;
  sampleRate: number;
  /** How many frames its encoder noted, or 0. */
  promised: number;
}

/** Whether there are frames near the start. A recorded broadcast begins in the middle of one. */
export function isMp3(bytes: Uint8Array): boolean {
  const start = bytes.findIndex((byte) => byte !== 0);
  return frameAt(bytes, 0) !== undefined || findFrames(bytes.subarray(start, start + 2 ** 14), 0) !== undefined;
}

/** The sound of an MP3 file, less the delay and the padding that its encoder noted. */
export async function* decodeMp3(bytes: Uint8Array, name: string): AsyncGenerator<Piece> {
  const runs = findRuns(bytes, name);
  const { MPEGDecoder } = await withRequire(() => import('mpg123-decoder'));
  for (const { start, end, sampleRate } of runs) {
    const decoder = await startDecoder(() => new MPEGDecoder());
    for (let at = start; at < end; at += BYTES_AT_ONCE) {
      const { channelData, errors } = decoder.decode(bytes.subarray(at, Math.min(at + BYTES_AT_ONCE, end)));
      if (errors.length > 0) throw damaged(name, `its MP3 frames cannot be decoded (${errors[0].message})`);
      yield { channelData, sampleRate };
    }
  }
}

function findRuns(bytes: Uint8Array, name: string): Run[] {
  const runs: Run[] = [];
  let samples = 0;
  for (let at = findFrames(bytes, 0); at !== undefined; ) {
    const frame = frameAt(bytes, at);
    if (!frame || at + frame.size > bytes.length) {
      const next = findFrames(bytes, skipId3(bytes, at));
      // Tags may stand after the last frame, and so between files that were joined.
      if (next !== undefined && !/^(ID3|TAG|APETAGEX|LYRICS)/.test(letters(bytes, at, 8))) {
        throw damaged(name, `its MP3 frames break off after ${(samples / runs[0].sampleRate).toFixed(1)} s`);
      }
      at = next;
      continue;
    }
    const promised = readNote(bytes.subarray(at, at + frame.size), frame);
    let run = runs.at(-1);
    if (run?.end !== at || run.sampleRate !== frame.sampleRate || promised !== undefined) {
      run = { start: at, end: at, frames: 0, sampleRate: frame.sampleRate, promised: promised ?? 0 };
      runs.push(run);
    }
    run.frames++;
    run.end = at += frame.size;
    samples += frame.samples;
    requireLength(samples, name);
  }

  if (runs.length === 0) throw damaged(name, 'it has no whole MP3 frame');
  // Encoders differ in whether the note counts its own frame.
  const short = runs.find(({ frames, promised }) => frames < promised);
  if (short) throw damaged(name, `it has ${short.frames - 1} of its ${short.promised} MP3 frames`);
  return runs;
}

/** Reads a header of Layer III. */
function frameAt(bytes: Uint8Array, at: number): Frame | undefined {
  if (bytes[at] !== 0xff || (bytes[at + 1] & 0xe6) !== 0xe2) return undefined;
  const [version, rates, isMono] = [(bytes[at + 1] >> 3) & 3, bytes[at + 2], bytes[at + 3] >> 6 === 3];
  const isMpeg1 = version === 3;
  const bitrate = (isMpeg1 ? MPEG1_BITRATES : MPEG2_BITRATES)[rates >> 4];
  const sampleRate = MPEG1_RATES[(rates >> 2) & 3] / RATE_DIVISORS[version];
  if (!bitrate || !Number.isFinite(sampleRate)) return undefined;
  const samples = isMpeg1 ? 1152 : 576;
  const size = Math.floor((125 * bitrate * samples) / sampleRate) + ((rates >> 1) & 1);
  const sideInformation = isMpeg1 ? (isMono ? 17 : 32) : isMono ? 9 : 17;
  return { size, samples, sampleRate, noteAt: 4 + sideInformation };
}

/** The count of frames in a Xing or Info note, 0 if it gives none, and undefined for a frame of sound. */
function readNote(frame: Uint8Array, { noteAt }: Frame): number | undefined {
  if (frame.length < noteAt + 12 || !/Xing|Info/.test(letters(frame, noteAt, 4))) return undefined;
  return frame[noteAt + 7] & 1 ? viewOf(frame).getUint32(noteAt + 8) : 0;
}

function findFrames(bytes: Uint8Array, from: number): number | undefined {
  for (let at = bytes.indexOf(0xff, from); at >= 0; at = bytes.indexOf(0xff, at + 1)) {
    if (isConvincing(bytes, at)) return at;
  }
  return undefined;
}

function isConvincing(bytes: Uint8Array, start: number): boolean {
  let at = start;
  for (let count = 0; count < CONVINCING_FRAMES; count++) {
    const frame = frameAt(bytes, at);
    // A very short file has fewer frames, and then they fill it.
    if (!frame) return start === 0 && at === bytes.length;
    at += frame.size;
  }
  return true;
}
