/** Whether this is the name by which a GGUF model is loaded: of its only file, or of the first of its parts. */
export function isFirstGguf(file: string): boolean {
  return /\.gguf$/i.test(file) && !/-(?!00001)\d{5}-of-\d{5}\.gguf$/i.test(file);
}
