import { FormatError } from '@tensorloom/core';
import { withRequire } from '@tensorloom/core/toolkit';
import { letters, viewOf } from '../../files.js';
import { damaged, REMEDY } from './bytes.js';
import { decodeFlacFrames, readStreamInfo } from './flac.js';
import { type Page, packetsOf, readStreams } from './ogg-pages.js';
import { startDecoder } from './start-decoder.js';
import { type Piece, requireLength } from './waveform.js';

/** Decodes one stream. `header` is its first packet. */
type Codec = (pages: readonly Page[], header: Uint8Array, name: string) => AsyncGenerator<Piece>;

/** By the letters that their headers start with. */
const CODECS: Record<string, Codec> = { '\x01vorbis': decodeVorbis, OpusHead: decodeOpus, '\x7fFLAC': decodeOggFlac };
const OPUS_RATE = 48000;

/** The sound of an Ogg file. Streams that follow each other are joined, and those without sound are passed over. */
export async function* decodeOgg(bytes: Uint8Array, name: string): AsyncGenerator<Piece> {
  const streams = readStreams(bytes, name).flatMap((pages) => {
    const header = packetsOf(pages).next().value ?? new Uint8Array();
    const codec = Object.entries(CODECS).find(([start]) => letters(header, 0, start.length) === start)?.[1];
    return codec ? [{ pages, header, codec }] : [];
  });
  if (streams.length === 0) {
    throw new FormatError(`${name} is an Ogg file, but has no Vorbis, Opus or FLAC sound; ${REMEDY}`);
  }
  const offsetOf = (page: Page | undefined) => page?.bytes.byteOffset ?? -1;
  if (streams.some(({ pages }, i) => offsetOf(pages[0]) < offsetOf(streams[i - 1]?.pages.at(-1)))) {
    throw new FormatError(`${name} has several tracks of sound; choose one, and ${REMEDY}`);
  }
  requireLength(
    streams.reduce((sum, { pages }) => sum + leastLength(pages), 0),
    name,
  );
  for (const { pages, header, codec } of streams) yield* codec(pages, header, name);
}

/** The positions of a recorded broadcast do not start at 0, so the first page of sound is left out. */
function leastLength(pages: readonly Page[]): number {
  const timed = pages.filter(({ position }) => position > 0);
  return timed.length === 0 ? 0 : timed[timed.length - 1].position - timed[0].position;
}

async function* decodeVorbis(pages: readonly Page[], header: Uint8Array, name: string): AsyncGenerator<Piece> {
  const sampleRate = viewOf(header).getUint32(12, true);
  const { OggVorbisDecoder } = await withRequire(() => import('@wasm-audio-decoders/ogg-vorbis'));
  const decoder = await startDecoder(() => new OggVorbisDecoder());
  let samples = 0;
  for (const page of [...pages, undefined]) {
    const { channelData, samplesDecoded, errors } = await (page ? decoder.decode(page.bytes) : decoder.flush());
    if (errors.length > 0) throw damaged(name, `its Vorbis packets cannot be decoded (${errors[0].message})`);
    samples += samplesDecoded;
    yield { channelData, sampleRate };
  }
  if (samples === 0 && pages.some(({ position }) => position > 0)) throw damaged(name, 'its Vorbis headers are wrong');
}

async function* decodeOpus(pages: readonly Page[], header: Uint8Array, name: string): AsyncGenerator<Piece> {
  const view = viewOf(header);
  const [channels, preSkip, decibels] = [header[9], view.getUint16(10, true), view.getInt16(16, true) / 256];
  const hasMapping = header[18] !== 0;
  if (channels === 0 || (channels > 2 && !hasMapping)) throw damaged(name, `its Opus header has ${channels} channels`);
  const mapping = {
    streamCount: header[19],
    coupledStreamCount: header[20],
    channelMappingTable: [...header.subarray(21, 21 + channels)],
  };
  const gain = 10 ** (decibels / 20);
  const { OpusDecoder } = await withRequire(() => import('opus-decoder'));
  const decoder = await startDecoder(() => new OpusDecoder({ channels, ...(hasMapping && mapping) }));

  const packets = packetsOf(pages);
  // These are the header and the tags.
  packets.next();
  packets.next();
  const end = pages[pages.length - 1].position;
  let done = 0;
  // A file without sound still has a rate.
  yield { channelData: [], sampleRate: OPUS_RATE };
  for (const packet of packets) {
    const { channelData, samplesDecoded, errors } = decoder.decodeFrame(packet);
    if (errors.length > 0) throw damaged(name, `its Opus packets cannot be decoded (${errors[0].message})`);
    // The encoder's delay comes before the sound, and the last packet is padded.
    const [first, last] = [Math.max(0, preSkip - done), end > 0 ? Math.max(0, end - done) : undefined];
    const kept = channelData.map((channel) => channel.subarray(first, last));
    yield {
      channelData: gain === 1 ? kept : kept.map((each) => each.map((value) => value * gain)),
      sampleRate: OPUS_RATE,
    };
    done += samplesDecoded;
  }
}

function decodeOggFlac(pages: readonly Page[], header: Uint8Array, name: string): AsyncGenerator<Piece> {
  // Only a frame of sound starts with this byte.
  const frames = [...packetsOf(pages)].filter((packet) => packet[0] === 0xff);
  return decodeFlacFrames(frames, readStreamInfo(header.subarray(9), name).sampleRate, name);
}
