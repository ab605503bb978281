import { FormatError } from '@tensorloom/core';
import { letters } from '../../files.js';
import { REMEDY, type RgbaImage } from './image.js';
import { decodeJpeg } from './jpeg.js';
import { decodePng } from './png.js';

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^GIF8[79]a/, 'a GIF file'],
  [/^RIFF.{4}WEBP/s, 'a WebP file'],
  [/^.{4}ftypavi[fs]/s, 'an AVIF file'],
  [/^.{4}ftyp(hei|hev|mif1|msf1)/s, 'a HEIC file'],
  [/^.{4}ftyp/s, 'an MP4 or QuickTime file'],
  [/^(II[*+]\0|MM\0[*+])/, "a TIFF file or a camera's raw file"],
  [/^BM.{4}\0{4}/s, 'a BMP file'],
  [/^(\xff\n|.{4}JXL )/s, 'a JPEG XL file'],
  [/^(\xffO\xffQ|.{4}jP {2})/s, 'a JPEG 2000 file'],
  [/^8BPS/, 'a Photoshop file'],
  [/^%PDF/, 'a PDF file'],
  [/^P[1-7]\s/, 'a Netpbm file'],
];

/** Tells a file's format by its bytes, whatever its name. */
export async function decodeFile(bytes: Uint8Array, name: string): Promise<RgbaImage> {
  const start = letters(bytes, 0, 12);
  if (start.startsWith('\x89PNG')) return decodePng(bytes, name);
  if (start.startsWith('\xff\xd8\xff')) return decodeJpeg(bytes, name);
  const other = OTHER_FORMATS.find(([signature]) => signature.test(start))?.[1];
  throw new FormatError(`${name} is not a PNG or JPEG file${other ? ` but ${other}; ${REMEDY}` : ''}`);
}
