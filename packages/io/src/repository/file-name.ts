/** Whether `file` is a relative name, with forward slashes, that cannot lead outside its folder on any system. */
export function isFileName(file: unknown): file is string {
  return typeof file === 'string' && !/[\\:\0]/.test(file) && !file.split('/').some((part) => /^[. ]*$/.test(part));
}
