// A user's bundler cannot tell that a template literal holds WGSL, so it would ship the comments and the indentation.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAst } from 'rolldown/parseAst';

/**
 * Takes both out of the template literals of the modules in a folder. Every line keeps its number, for the source maps.
 * @param {string} folder
 */
export function compactShaders(folder) {
  for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (!file.endsWith('.js')) continue;
    let code = readFileSync(join(folder, file), 'utf8');
    for (const { start, end } of templateTextsIn(parseAst(code)).sort((a, b) => b.start - a.start)) {
      // A backslash before a line break leaves nothing in the string.
      const compact = code
        .slice(start, end)
        .replace(/(?<=\n) *\/\/ .*\n/g, '\\\n')
        .replace(/\n +/g, '\n');
      code = code.slice(0, start) + compact + code.slice(end);
    }
    writeFileSync(join(folder, file), code);
  }
}

/** @type {(node: unknown) => { start: number, end: number }[]} */
function templateTextsIn(node) {
  if (typeof node !== 'object' || node === null) return [];
  if ('type' in node && node.type === 'TemplateElement') return [Object(node)];
  return Object.values(node).flatMap(templateTextsIn);
}
