// Reads the code blocks of the manual. CONTRIBUTING.md has the conventions.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { root } from '../../scripts/programs.js';

/** A block with its set-up and the blocks that continue it. Each line of `source` is where it is in the page. */
export interface Program {
  page: string;
  line: number;
  language: 'js' | 'ts';
  source: string;
  downloads: boolean;
  /** It needs a page's DOM, so it cannot run in Node. */
  inBrowser?: boolean;
  /** What the page says that it prints. */
  outputs: { line: number; text: string }[];
}

export interface Excerpt {
  page: string;
  line: number;
  file: string;
  text: string;
}

const NOT_CODE = ['sh', 'text', 'json', 'yaml', 'html', 'wgsl', 'python'];

const under = (folder: string) => readdirSync(join(root, folder)).map((name) => `${folder}/${name}`);

export const PAGES = [
  ...readdirSync(root),
  ...['docs', 'docs/guides', 'docs/recipes', 'docs/reference'].flatMap(under),
  ...[...under('packages'), ...under('apps')].map((folder) => `${folder}/README.md`),
].filter((path) => path.endsWith('.md') && existsSync(join(root, path)));

export const read = (path: string) => readFileSync(join(root, path), 'utf8').replaceAll('\r\n', '\n');

export const tokensOf = (markdown: string) => new MarkdownIt({ html: true }).parse(markdown, {});

export const canRun = ({ downloads, inBrowser }: Program) => !downloads && !inBrowser;

export const needsWebGpu = ({ source }: Program) => /backend-webgpu|'webgpu'/.test(source);

/** Every block becomes part of a program, an excerpt or a problem, unless its language is one of `NOT_CODE`. */
export function blocksOf(page: string, markdown = read(page)) {
  const programs: Program[] = [];
  const excerpts: Excerpt[] = [];
  const problems: string[] = [];
  let setup: { line: number; text: string } | undefined;

  for (const { type, info, content, map } of tokensOf(markdown)) {
    if (!map) continue;
    const line = map[0] + 1;
    const refuse = (problem: string) => problems.push(`${page}:${line}: ${problem}`);
    const [language, ...words] = info.trim().split(/\s+/);
    const mark = words.join(' ');
    const previous = programs.at(-1);
    const isCode = type === 'fence' && (language === 'js' || language === 'ts');
    if (setup && !(isCode && !mark.startsWith('from='))) {
      problems.push(`${page}:${setup.line}: a set-up must stand just before a js or ts program`);
      setup = undefined;
    }

    if (type === 'html_block') {
      const text = /^<!-- setup\n(.*)-->\s*$/s.exec(content)?.[1];
      if (text) setup = { line, text };
      else if (/<pre|<!--\s*set-?up/i.test(content)) refuse('use a fenced block, or "<!-- setup" on a line of its own');
    } else if (type === 'code_block') refuse('fence this indented block, and name its language');
    else if (type !== 'fence') continue;
    else if (language === 'text' && mark === 'output' && previous) previous.outputs.push({ line, text: content });
    else if (!isCode) {
      if (!NOT_CODE.includes(language) || mark) refuse(`'${info}' is none of js, ts, ${NOT_CODE.join(', ')}`);
    } else if (mark.startsWith('from=')) excerpts.push({ page, line, file: mark.slice('from='.length), text: content });
    else if (!['', 'download', 'browser', 'continued'].includes(mark))
      refuse(`'${mark}' is not download, browser, continued or from=PATH`);
    else if (mark === 'continued' && previous?.language !== language) refuse(`no ${language} block to continue`);
    else {
      if (mark !== 'continued')
        programs.push({
          page,
          line,
          language,
          source: '',
          downloads: mark === 'download',
          inBrowser: mark === 'browser',
          outputs: [],
        });
      const program = programs[programs.length - 1];
      for (const part of [...(setup ? [setup] : []), { line, text: content }]) append(program, part);
      setup = undefined;
      if (
        mark === 'download' &&
        !/\b(loadModel|loadOnnx|loadTokenizer|pipeline|openRepository|fetch|OpenAI)\(|https:/.test(content)
      )
        refuse('this block downloads nothing, so let it run');
      if (mark === 'browser' && !/\bdocument\./.test(content)) refuse('this block needs no page, so let it run');
    }
  }
  if (setup) problems.push(`${page}:${setup.line}: no block follows this set-up`);
  return { programs, excerpts, problems };
}

function append(program: Program, { line, text }: { line: number; text: string }): void {
  program.source += '\n'.repeat(line + 1 - program.source.split('\n').length) + text;
  for (const [index, code] of text.split('\n').entries()) {
    const printed = /\/\/ prints (.+)/.exec(code)?.[1];
    if (printed) program.outputs.push({ line: line + 1 + index, text: printed });
  }
}

/** Whether the file has these lines in a row, however deep they are indented. */
export function isInItsFile({ file, text }: Excerpt): boolean {
  const flush = (lines: string) => `\n${lines.trim().replace(/^ +/gm, '')}\n`;
  return text.trim() !== '' && existsSync(join(root, file)) && flush(read(file)).includes(flush(text));
}
