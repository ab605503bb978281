import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { ChatTokenizer } from '@tensorloom/models';
import { CommandError } from '../errors.js';
import { readText } from '../text-file.js';

export interface Passage {
  file: string;
  /** Where it begins, counted from 1. */
  line: number;
  text: string;
}

const TEXT_FILE = /\.(txt|text|md|markdown|rst)$/i;

/** The text files of a folder at any depth, in a fixed order. Links to folders are not followed, since they can form a loop. */
export async function listTextFiles(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(({ message }: Error) => {
    throw new CommandError(`Cannot read the folder ${folder}: ${message}`);
  });
  const files: string[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(await listTextFiles(path));
    else if (TEXT_FILE.test(path) && (await stat(path).catch(() => undefined))?.isFile()) files.push([path]);
  }
  return files.flat();
}

/** A file's paragraphs. One of more than `maxLength` tokens comes in parts that overlap, so that none of it goes unread. */
export async function readPassages(file: string, tokenizer: ChatTokenizer, maxLength: number): Promise<Passage[]> {
  const whole = await readText(file);
  const passages: Passage[] = [];
  let [line, counted] = [1, 0];
  // A heading says little by itself, so it stays with the paragraph that follows.
  for (const { 0: paragraph, index } of whole.matchAll(/(?:#+ .*\n\s*)*\S.*(?:\n[^\S\n]*\S.*)*/g)) {
    for (const { offsets, sequenceIds } of tokenizer.encodeWindows(paragraph, { maxLength, stride: maxLength >> 3 })) {
      const own = offsets.filter((_, place) => sequenceIds[place] === 0);
      if (own.length === 0) continue;
      const [start, end] = [index + own[0][0], index + own[own.length - 1][1]];
      for (; counted < start; counted++) if (whole[counted] === '\n') line++;
      passages.push({ file, line, text: whole.slice(start, end) });
    }
  }
  return passages;
}
