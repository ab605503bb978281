/** UTF-8, unless the text starts with the byte-order mark of UTF-16, as what Windows PowerShell writes does. */
export function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}
