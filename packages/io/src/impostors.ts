// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are the signatures of binary files

const PAGE = /^\s*<(!doctype|html|head|body|\?xml|!--)/i;

/** Over bytes, one character for each. */
const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer; run `git lfs pull` to get the file itself'],
  [/^\s*(<[?!][^>]*>\s*)*<(!doctype )?svg/i, 'an SVG drawing'],
  [PAGE, 'an HTML or XML page, perhaps an error or a login form'],
  [/^PK\x03\x04/, 'a zip archive; convert a PyTorch checkpoint to safetensors, and unpack an .npz file'],
  [/^\x80(\x02\x8a\n|[\x04\x05]\x95)/, 'a Python pickle, perhaps a PyTorch checkpoint; convert it to safetensors'],
  [/^\x1f\x8b\x08/, 'a gzip file; unpack it'],
  [/^\x89HDF\r\n/, 'an HDF5 file'],
  [/^\0{32}/, 'a run of zeros, as a download or a copy leaves that never finished'],
  [/^GGUF/, 'a GGUF file, which loadGguf reads'],
  [/^\x93NUMPY/, 'an npy file, which loadNpy reads'],
  [/^.{4}\0{4}\{/s, 'a safetensors file, which loadSafetensors reads'],
];

/** How many bytes are looked at. */
export const SIGNATURE_BYTES = 256;
const QUOTED_CHARACTERS = 80;

/** Recognises, by its first bytes, what people often have in place of the file that they wanted. */
export function describeImpostor(start: Uint8Array): string | undefined {
  const letters = lettersOf(start);
  return SIGNATURES.find(([signature]) => signature.test(letters))?.[1];
}

export function isPage(start: Uint8Array): boolean {
  return PAGE.test(lettersOf(start));
}

/** For a binary format, where any text is wrong too. It is often a server's complaint, and so worth quoting. */
export function describeBinaryImpostor(start: Uint8Array): string | undefined {
  const quoted = lettersOf(start).slice(0, QUOTED_CHARACTERS);
  const text = /^[\t\n\r -~]+$/.test(quoted) ? `text, which starts ${JSON.stringify(quoted)}` : undefined;
  return describeImpostor(start) ?? text;
}

function lettersOf(start: Uint8Array): string {
  return String.fromCharCode(...start.subarray(0, SIGNATURE_BYTES)).replace(/^\xef\xbb\xbf/, '');
}
