export const oneLine = (text: string) => text.replace(/\s+/g, ' ').replaceAll('|', '\\|');

export function table(header: string[], rows: string[][]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.map(oneLine).join(' | ')} |`).join('\n');
}
