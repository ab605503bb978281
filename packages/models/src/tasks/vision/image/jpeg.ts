import { FormatError } from '@tensorloom/core';
import { letters, viewOf } from '../../files.js';
import { blamingFile, blankImage, damaged, joinBytes, REMEDY, type RgbaImage, requireSize } from './image.js';
import { standardTables } from './jpeg-tables.js';
import { upright } from './orientation.js';

const MARKERS = { jfif: 0xe0, metadata: 0xe1, adobe: 0xee, scan: 0xda, end: 0xd9 };
const XMP_LABEL = 'http://ns.adobe.com/xap/1.0/';
/** Huffman tables, quantisation tables and the restart interval. */
const TABLES = [0xc4, 0xdb, 0xdd];
const isFrame = (marker: number) => marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
const isRestart = (marker: number) => marker >= 0xd0 && marker <= 0xd7;

/** Writers use about ten. Each is a pass over the whole image, however few bytes it has. */
const MAX_SCANS = 100;

interface Segment {
  readonly marker: number;
  readonly content: Uint8Array;
  /** With its marker and its length, and a scan's data. */
  readonly whole: Uint8Array;
}

/** Whether a channel has a sample for only every second column, and for only every second row. */
type Halved = readonly [across: boolean, down: boolean];

export async function decodeJpeg(bytes: Uint8Array, name: string): Promise<RgbaImage> {
  const segments = readSegments(bytes, name);
  const frames = segments.filter(({ marker }) => isFrame(marker));
  if (frames.length !== 1) throw damaged(name, `it has ${frames.length} JPEG frames`);
  const { width, height, ids, halved } = readFrame(frames[0], name);
  const scans = segments.filter(({ marker }) => marker === MARKERS.scan);
  if (scans.length > MAX_SCANS) throw damaged(name, `it has ${scans.length} scans, and the limit is ${MAX_SCANS}`);
  // Each block of 64 pixels takes at least a bit.
  if (8 * scans.reduce((length, { whole }) => length + whole.length, 0) < (width * height) / 64) {
    throw damaged(name, `it is too short for ${width} × ${height} pixels`);
  }

  const find = (marker: number, label: string) =>
    segments.find((each) => each.marker === marker && letters(each.content, 0, label.length) === label)?.content;
  const transform = find(MARKERS.adobe, 'Adobe')?.[11];
  // Of the metadata, the decoder gets only what tells it how inks are stored.
  const inks = ids.length === 4 ? [adobeSegment(transform ?? 0)] : [];
  const needed = segments.filter(
    ({ marker }) => isFrame(marker) || [...TABLES, MARKERS.scan, MARKERS.end].includes(marker),
  );
  // A lone channel's sampling factors mean nothing, but would have the decoder read past its last row.
  const bytesOf = ({ marker, whole }: Segment) =>
    isFrame(marker) && ids.length === 1 ? Uint8Array.from(whole).fill(0x11, 11, 12) : whole;
  const file = joinBytes([bytes.subarray(0, 2), standardTables(), ...inks, ...needed.map(bytesOf)]);
  const { decode } = (await import('jpeg-js')).default;
  const options = { useTArray: true, colorTransform: false, maxMemoryUsageInMB: Number.POSITIVE_INFINITY } as const;
  const { data } = blamingFile(name, () => decode(file, options));

  const decoded = { data: new Uint8ClampedArray(data.buffer as ArrayBuffer), width, height };
  const isRgb = !find(MARKERS.jfif, 'JFIF') && (transform === undefined ? ids === 'RGB' : transform === 0);
  const image = ids.length === 3 && !isRgb ? toRgb(decoded, halved) : decoded;
  return upright(image, find(MARKERS.metadata, 'Exif\0'), find(MARKERS.metadata, XMP_LABEL));
}

/** Up to the end of the first image. Phones put further images, or a video, after it. */
function readSegments(bytes: Uint8Array, name: string): Segment[] {
  const segments: Segment[] = [];
  for (let at = nextMarker(bytes, 2); at < bytes.length; ) {
    const marker = bytes[at + 1];
    const end = at + 2 + (marker === MARKERS.end ? 0 : bytes[at + 2] * 256 + bytes[at + 3]);
    if (!(end <= bytes.length)) break;
    const next = nextMarker(bytes, end);
    const whole = bytes.subarray(at, marker === MARKERS.scan ? next : end);
    segments.push({ marker, content: bytes.subarray(at + 4, end), whole });
    if (isFrame(marker)) readFrame(segments[segments.length - 1], name);
    if (marker === MARKERS.end) return segments;
    at = next;
  }
  throw damaged(name, 'its JPEG data breaks off');
}

/** It skips a scan's data, and the bytes that some writers leave between segments. */
function nextMarker(bytes: Uint8Array, from: number): number {
  for (let at = bytes.indexOf(0xff, from); at >= 0; at = bytes.indexOf(0xff, at + 1)) {
    const marker = bytes[at + 1];
    if (marker >= 0xc0 && marker < 0xff && !isRestart(marker)) return at;
  }
  return bytes.length;
}

function readFrame({ marker, content }: Segment, name: string) {
  const [bits, , , , , count] = content;
  if (![1, 3, 4].includes(count) || content.length !== 6 + 3 * count)
    throw damaged(name, 'its JPEG header makes no sense');
  const [height, width] = [viewOf(content).getUint16(1), viewOf(content).getUint16(3)];
  requireSize(name, width, height);
  if (marker > 0xc2 || bits !== 8) {
    const kind =
      marker > 0xc8 ? 'arithmetic coding' : marker > 0xc2 ? 'lossless or hierarchical coding' : `${bits} bits a sample`;
    throw new FormatError(`${name} is a JPEG file with ${kind}, which is not supported; ${REMEDY}`);
  }
  const channels = Array.from({ length: count }, (_, index) => content.subarray(6 + 3 * index));
  const [across, down] = [4, 0].map((shift) => channels.map(([, factors]) => (factors >> shift) & 15));
  if ([...across, ...down].some((factor) => factor < 1 || factor > 4))
    throw damaged(name, 'its JPEG header makes no sense');
  const halved = channels.map((_, index): Halved => {
    const [columns, rows] = [Math.max(...across) / across[index], Math.max(...down) / down[index]];
    return columns > 2 || rows > 2 ? [false, false] : [columns === 2, rows === 2];
  });
  return { width, height, halved, ids: String.fromCharCode(...channels.map(([id]) => id)) };
}

function adobeSegment(transform: number): Uint8Array {
  return Uint8Array.of(0xff, MARKERS.adobe, 0, 14, ...new TextEncoder().encode('Adobe'), 0, 100, 0, 0, 0, 0, transform);
}

/**
 * jpeg-js repeats the samples of a halved channel, where Python and browsers interpolate between them. That would differ by
 * dozens of levels at the edges of colours, so it gives luma and chroma, and they become red, green and blue here.
 */
function toRgb({ data, width, height }: RgbaImage, halved: readonly Halved[]): RgbaImage {
  const image = blankImage(width, height);
  const lines = halved.map(() => new Uint8Array(width));
  const [luma, blue, red] = lines;
  /** From a pixel to the one beside it that has the next nearest sample. */
  const toNeighbour = (place: number, length: number) => (place & 1 ? Number(place + 1 < length) : -Number(place > 0));
  for (let y = 0; y < height; y++) {
    for (const [channel, [isHalvedAcross, isHalvedDown]] of halved.entries()) {
      const down = isHalvedDown ? 4 * width * toNeighbour(y, height) : 0;
      const line = lines[channel];
      for (let x = 0, at = 4 * y * width + channel; x < width; x++, at += 4) {
        const across = isHalvedAcross ? 4 * toNeighbour(x, width) : 0;
        const sum = 9 * data[at] + 3 * (data[at + across] + data[at + down]) + data[at + across + down];
        line[x] = (sum + 8 - (x & 1)) >> 4;
      }
    }
    for (let x = 0, at = 4 * y * width; x < width; x++, at += 4) {
      image.data[at] = luma[x] + 1.402 * (red[x] - 128);
      image.data[at + 1] = luma[x] - 0.344136 * (blue[x] - 128) - 0.714136 * (red[x] - 128);
      image.data[at + 2] = luma[x] + 1.772 * (blue[x] - 128);
    }
  }
  return image;
}
