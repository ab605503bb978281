/** Indents generated source by its braces, for people to read. */
export function formatWgsl(source: string): string {
  const count = (line: string, brace: string) => line.split(brace).length - 1;
  let depth = 0;
  const lines = source.split('\n').flatMap((raw) => {
    const line = raw.trim();
    const indent = '  '.repeat(Math.max(0, depth - Number(line.startsWith('}'))));
    depth += count(line, '{') - count(line, '}');
    return line ? [indent + line] : [];
  });
  return lines.join('\n');
}
