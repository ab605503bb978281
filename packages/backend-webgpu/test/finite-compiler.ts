/**
 * Does to a shader what a compiler may that assumes finite numbers, as Metal's does. It inlines constants, and then decides each
 * comparison with the bits of an infinity, and each `x != x`, as it would come out for a finite number.
 */
export function assumeFinite(source: string): string {
  const constants = [...source.matchAll(/fn (\w+\(\)) -> u32 \{\s*return (0x\w+);\s*\}/g)];
  return constants
    .reduce((code, [declaration, call, value]) => code.replace(declaration, '').replaceAll(call, value), source)
    .replace(/(?<=\s(?:[<>]=?|[=!]=) (?:vec4u?\()?)0x[7f]f800000u(?! \+)/g, '0xffffffffu')
    .replace(/(?<![\w.])(\w+) != \1(?![\w.[(])/g, 'false');
}
