import { readFileSync } from 'node:fs';
import { loadTokenizer } from '@tensorloom/models';

export const readFixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8'));

/** What scripts/make-tokenizer-fixtures.py recorded. */
export const recorded = readFixture('tokenizers.json');

/** The files of a recorded folder. */
export function filesOf(name) {
  const { base, steps, older, files } = recorded.cases[name];
  const definition = { ...recorded.bases[base], ...steps };
  if (!older) return { ...files, 'tokenizer.json': definition };
  const { vocab, merges } = definition.model;
  const lines = (list) => list.map((line) => `${line}\n`).join('');
  if (!merges) return { ...files, 'vocab.txt': lines(Object.keys(vocab).sort((a, b) => vocab[a] - vocab[b])) };
  return { ...files, 'vocab.json': vocab, 'merges.txt': lines(['#version: 0.2', ...merges.map((m) => m.join(' '))]) };
}

export const textOf = (content) => (typeof content === 'string' ? content : JSON.stringify(content));

/** Loads a folder that has these files, each text or JSON. */
export function fromFiles(files) {
  return loadTokenizer(new Map(Object.entries(files).map(([name, content]) => [name, new Blob([textOf(content)])])));
}

/** Loads a recorded folder, with more settings and files. */
export function fromCase(name, settings = {}, more = {}) {
  const files = filesOf(name);
  return fromFiles({ ...files, 'tokenizer_config.json': { ...files['tokenizer_config.json'], ...settings }, ...more });
}
