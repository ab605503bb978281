import { letters, viewOf } from '../../files.js';
import type { RgbaImage } from './image.js';

const ORIENTATION_TAG = 0x112;
const ENTRY_BYTES = 12;

/** The orientation, from 1 to 8, in an Exif block. As in any viewer, a block that cannot be read is ignored. */
function orientationInExif(exif: Uint8Array): number | undefined {
  const tiff = exif.subarray(letters(exif, 0, 4) === 'Exif' ? 6 : 0);
  if (tiff.length < 8) return undefined;
  const [view, isLittleEndian] = [viewOf(tiff), letters(tiff, 0, 2) === 'II'];
  const first = view.getUint32(4, isLittleEndian) + 2;
  if (first > tiff.length) return undefined;
  const end = Math.min(tiff.length, first + ENTRY_BYTES * view.getUint16(first - 2, isLittleEndian));
  for (let at = first; at + ENTRY_BYTES <= end; at += ENTRY_BYTES) {
    if (view.getUint16(at, isLittleEndian) !== ORIENTATION_TAG) continue;
    const isLong = view.getUint16(at + 2, isLittleEndian) === 4;
    return view[isLong ? 'getUint32' : 'getUint16'](at + 8, isLittleEndian);
  }
  return undefined;
}

function orientationInXmp(xmp: Uint8Array): number {
  return Number(/tiff:Orientation(?:="|>)(\d)/.exec(new TextDecoder().decode(xmp))?.[1] ?? 1);
}

/** Turns and mirrors an image as its metadata say. As in Pillow, XMP counts only where Exif is silent. */
export function upright(image: RgbaImage, exif?: Uint8Array, xmp?: Uint8Array): RgbaImage {
  const orientation = (exif && orientationInExif(exif)) ?? (xmp && orientationInXmp(xmp)) ?? 1;
  if (orientation < 2 || orientation > 8) return image;
  // These are steps through the stored pixels: to the next column and row of them, or to the one before.
  const column = [2, 3, 7, 8].includes(orientation) ? -1 : 1;
  const row = [3, 4, 6, 7].includes(orientation) ? -image.width : image.width;
  const corner = (column < 0 ? image.width - 1 : 0) + (row < 0 ? (image.height - 1) * image.width : 0);
  const [width, height, across, down] =
    orientation > 4 ? [image.height, image.width, row, column] : [image.width, image.height, column, row];

  const stored = new Uint32Array(image.data.buffer);
  const turned = new Uint32Array(stored.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) turned[y * width + x] = stored[corner + y * down + x * across];
  }
  return { data: new Uint8ClampedArray(turned.buffer), width, height };
}
