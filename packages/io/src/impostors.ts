const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer; run `git lfs pull` to get the file itself'],
  [/^\s*<(!doctype|html|head|body|\?xml|!--)/i, 'an HTML or XML page, perhaps an error or a login form'],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the signature of a zip archive
  [/^PK\x03\x04/, 'a zip archive, perhaps a PyTorch checkpoint; convert it to safetensors'],
  [/^GGUF/, 'a GGUF file'],
];

/** How many bytes `describeImpostor` looks at. */
export const SIGNATURE_BYTES = 256;

/** Recognises, by its first bytes, what people often have in place of the file that they wanted. */
export function describeImpostor(start: Uint8Array): string | undefined {
  const text = new TextDecoder().decode(start.subarray(0, SIGNATURE_BYTES));
  return SIGNATURES.find(([signature]) => signature.test(text))?.[1];
}
